/// A line of a `.bim` file. Its serde form is the chromosome, the identifier, the position and both alleles, as
/// one text with spaces between them.
///
/// ```
/// let marker = prox_design::Marker::new("7", ".", "1200", ["A", "C"]);
/// assert_eq!((&*marker.name(), marker.alleles()), ("7:1200", ["A", "C"]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Marker(Box<str>);

impl Marker {
    /// From fields without white space. A genotype counts the first of the `alleles`.
    pub fn new(chromosome: &str, identifier: &str, position: &str, alleles: [&str; 2]) -> Self {
        Self([chromosome, identifier, position, alleles[0], alleles[1]].join(" ").into())
    }

    fn field(&self, place: usize) -> &str {
        self.0.split(' ').nth(place).unwrap_or_default()
    }

    /// Its identifier, or its [`locus`](Self::locus) where the file has "." for none.
    pub fn name(&self) -> String {
        match self.field(1) {
            "." => self.locus(),
            identifier => identifier.to_owned(),
        }
    }

    /// Its chromosome and position, with a colon between them.
    pub fn locus(&self) -> String {
        format!("{}:{}", self.field(0), self.field(2))
    }

    /// The allele that is counted, and the other. PLINK writes "0" or "." for one that no sample has.
    pub fn alleles(&self) -> [&str; 2] {
        [self.field(3), self.field(4)]
    }
}
