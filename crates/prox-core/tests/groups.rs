//! Every way to build groups, and every way to get it wrong.

use prox_core::{Groups, GroupsError};

#[test]
fn all_constructors_agree() {
    let by_sizes = Groups::from_sizes([2, 1, 3]).unwrap();
    assert_eq!(by_sizes, Groups::from_ranges(6, [0..2, 2..3, 3..6]).unwrap());
    assert_eq!(by_sizes, Groups::from_indices(6, [vec![0, 1], vec![2], vec![3, 4, 5]]).unwrap());
    assert_eq!(by_sizes, Groups::from_indices(6, by_sizes.iter()).unwrap());
    assert_eq!(by_sizes, Groups::from_labels([-4, -4, 0, 9, 9, 9]).unwrap());
    assert_ne!(by_sizes, Groups::from_sizes([1, 2, 3]).unwrap());
}

#[test]
fn lists_keep_their_order_and_may_leave_columns_out() {
    let groups = Groups::from_indices(6, [vec![5, 0], vec![2]]).unwrap();
    assert_eq!(groups.iter().collect::<Vec<_>>(), [&[5, 0][..], &[2]]);
    assert_eq!(groups.ungrouped(), [1, 3, 4]);
    assert_eq!(groups.order(), [5, 0, 2, 1, 3, 4]);
    assert_eq!([0, 1, 2, 6].map(|j| groups.group_of(j)), [Some(0), None, Some(1), None]);
}

#[test]
fn labels_are_sorted() {
    let groups = Groups::from_labels([7, 2, 40, 7, 2, 40]).unwrap();
    assert_eq!(groups.iter().collect::<Vec<_>>(), [[1, 4], [0, 3], [2, 5]]);
}

#[test]
fn a_clone_shares_its_storage() {
    let groups = Groups::from_sizes([2, 3]).unwrap();
    assert!(std::ptr::eq(groups.order(), groups.clone().order()));
}

#[test]
fn errors_name_the_fault() {
    let message = |result: Result<Groups, GroupsError>| result.unwrap_err().to_string();
    assert_eq!(message(Groups::from_sizes([2, 0])), "group 1 is empty");
    assert_eq!(message(Groups::from_ranges(4, [0..2, 3..3])), "group 1 is empty");
    assert_eq!(
        message(Groups::from_ranges(5, [0..1, 1..4, 3..5])),
        "column 3 is in group 1 and again in group 2"
    );
    assert_eq!(
        message(Groups::from_indices(3, [[1, 1]])),
        "column 1 is in group 0 and again in group 0"
    );
    assert_eq!(
        message(Groups::from_ranges(3, [0..1, 1..usize::MAX])),
        "group 1 holds column 3, but there are only 3 columns"
    );
}

#[test]
fn huge_sizes_are_refused_at_once() {
    for result in [
        Groups::from_sizes([1, usize::MAX]),
        Groups::singletons(usize::MAX / 16),
        Groups::from_indices(usize::MAX, [[0]]),
    ] {
        assert!(matches!(result, Err(GroupsError::TooLarge { .. })));
    }
}
