use prox_design::{Design, DesignRef, Repeated, Stacked};

/// `x` with a column for each place in a group, if groups overlap.
pub fn repeated<'x>(x: &'x dyn Design, sources: Option<&'x [usize]>) -> DesignRef<'x> {
    let x = DesignRef::Borrowed(x);
    match sources {
        Some(sources) => DesignRef::Owned(Box::new(Repeated::new(x, sources))),
        None => x,
    }
}

/// `x` once for each response.
pub fn stacked(x: DesignRef<'_>, n_responses: usize) -> DesignRef<'_> {
    if n_responses == 1 { x } else { DesignRef::Owned(Box::new(Stacked::new(x, n_responses))) }
}
