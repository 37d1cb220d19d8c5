//! What every form of reduce and scan must give, worked out by one loop.

use super::{Items, RESULTS};

/// The results of `all_forms` for each member of a group, given its items and whether it is a head.
pub fn expected_forms<T: Copy>(
    members: &[(Items<T>, bool)],
    count: usize,
    initial: T,
    op: impl Fn(T, T) -> T,
) -> Vec<[T; RESULTS]> {
    let then = |left: Option<T>, right| left.map_or(right, |left| op(left, right));
    let starting = |prefix: Option<T>| prefix.map_or(initial, |prefix| op(initial, prefix));
    let counted = &members[..count.min(members.len())];
    let total = counted.iter().map(|member| member.0[0]).reduce(&op).unwrap_or(initial);
    let total_of_items = counted.iter().flat_map(|member| member.0).reduce(&op).unwrap_or(initial);

    let (mut values, mut items, mut segment) = (None, None, None);
    let mut results = Vec::new();
    for (rank, &([value, second], head)) in members.iter().enumerate() {
        let counts = rank < counted.len();
        if counts && head {
            segment = None;
        }
        let (before, items_before, segment_before) = (values, items, segment);
        let (one_item, both_items) = (then(items, value), op(then(items, value), second));
        if counts {
            (values, items, segment) =
                (Some(then(values, value)), Some(both_items), Some(then(segment, value)));
        }
        let is_tail = counts && counted.get(rank + 1).is_none_or(|next| next.1);
        results.push([
            total,
            if rank == 0 { total } else { initial },
            values.unwrap_or(value),
            starting(before),
            op(initial, total),
            total_of_items,
            one_item,
            both_items,
            starting(items_before),
            op(initial, one_item),
            segment.filter(|_| is_tail).unwrap_or(initial),
            segment.unwrap_or(value),
            starting(segment_before),
        ]);
    }
    results
}
