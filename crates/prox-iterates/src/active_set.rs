use prox_core::{Groups, GroupsError};

/// A subset `A ⊆ {0, …, capacity − 1}` with constant-time insert, remove and look-up.
///
/// Members stand in the order of insertion, except that a removal moves the last member into the
/// gap. Nothing allocates after [`new`](Self::new).
///
/// ```
/// use prox_iterates::ActiveSet;
///
/// let mut set = ActiveSet::new(10)?;
/// set.insert(7);
/// set.insert(2);
/// set.remove(7);
/// assert!(set.contains(2) && !set.contains(7));
/// assert_eq!(set.as_slice(), [2]);
/// assert!(ActiveSet::new(1 << 60).is_err());
/// # Ok::<(), prox_core::GroupsError>(())
/// ```
#[derive(Debug)]
pub struct ActiveSet {
    members: Vec<usize>,
    positions: Vec<usize>,
}

const ABSENT: usize = usize::MAX;

impl ActiveSet {
    /// An empty set for the indices below `capacity`, which is at most [`Groups::MAX_FEATURES`].
    pub fn new(capacity: usize) -> Result<Self, GroupsError> {
        let refusal = GroupsError::TooLarge { n_features: capacity };
        (capacity <= Groups::MAX_FEATURES).then(|| Self::below(capacity)).ok_or(refusal)
    }

    /// An empty set for the numbers of these groups.
    pub fn of(groups: &Groups) -> Self {
        Self::below(groups.len())
    }

    fn below(capacity: usize) -> Self {
        Self { members: Vec::with_capacity(capacity), positions: vec![ABSENT; capacity] }
    }

    /// One more than the largest index that it can hold.
    pub fn capacity(&self) -> usize {
        self.positions.len()
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The members.
    #[inline]
    pub fn as_slice(&self) -> &[usize] {
        &self.members
    }

    /// Where `index` stands in [`as_slice`](Self::as_slice), if it is a member.
    #[inline]
    pub fn position(&self, index: usize) -> Option<usize> {
        self.positions.get(index).copied().filter(|&position| position != ABSENT)
    }

    /// Whether `index` is a member.
    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.position(index).is_some()
    }

    /// Adds `index`, and returns whether it is new.
    ///
    /// # Panics
    /// If `index` is not below the capacity.
    #[inline]
    pub fn insert(&mut self, index: usize) -> bool {
        let is_new = self.positions[index] == ABSENT;
        if is_new {
            self.positions[index] = self.members.len();
            self.members.push(index);
        }
        is_new
    }

    /// Takes `index` out, and returns whether it was a member.
    pub fn remove(&mut self, index: usize) -> bool {
        let Some(position) = self.position(index) else { return false };
        self.members.swap_remove(position);
        if let Some(&moved) = self.members.get(position) {
            self.positions[moved] = position;
        }
        self.positions[index] = ABSENT;
        true
    }

    /// Keeps the members that `keep` accepts, in their order.
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        let mut kept = 0;
        self.members.retain(|&index| {
            let stays = keep(index);
            self.positions[index] = if stays { kept } else { ABSENT };
            kept += usize::from(stays);
            stays
        });
    }

    /// Removes all members, in time proportional to their number.
    pub fn clear(&mut self) {
        self.retain(|_| false);
    }
}

impl Clone for ActiveSet {
    /// A derived clone would lose the room reserved for later members.
    fn clone(&self) -> Self {
        let mut members = Vec::with_capacity(self.capacity());
        members.extend(&self.members);
        Self { members, positions: self.positions.clone() }
    }
}
