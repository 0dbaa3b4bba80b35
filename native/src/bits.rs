//! Sets of small numbers, held as the bits of a word.

/// The members, lowest first, in one step each.
pub fn ones(mut word: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

pub fn union(words: impl Iterator<Item = u128>) -> u128 {
    words.fold(0, |all, word| all | word)
}
