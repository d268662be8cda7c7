//! Filtering without a branch.

/// Appends `item` to the first `len` of `items` if `condition` holds. There must be room either way.
///
/// Whether an n-gram was found cannot be predicted, and each wrong guess throws away the cache
/// misses that were under way. So the item is always written, and only sometimes counted.
#[inline(always)]
pub(crate) fn push_if<T, const N: usize>(
    items: &mut [T; N],
    len: &mut usize,
    item: T,
    condition: bool,
) {
    debug_assert!(*len < N);
    // The remainder changes nothing, and stands in for a bounds check.
    items[*len % N] = item;
    *len += usize::from(condition);
}
