//! A model's own table of replacements, such as NFKC.
//!
//! It is the length of a double-array trie in the layout of darts-clone, that trie, and the
//! replacements, each ended by NUL. It comes from a file, so every index is checked.

#[derive(Default)]
pub(super) struct CharacterMap {
    units: Vec<u32>,
    replacements: String,
}

impl CharacterMap {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.is_empty() {
            return Some(Self::default());
        }
        let (len, rest) = bytes.split_first_chunk()?;
        let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        let units = trie.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        Some(Self { units, replacements: str::from_utf8(replacements).ok()?.to_owned() })
    }

    /// Where the children of the node at `place` lie.
    #[inline]
    fn children(&self, place: usize) -> Option<usize> {
        let unit = *self.units.get(place)?;
        Some(place ^ ((unit >> 10) << ((unit >> 9 & 1) * 8)) as usize)
    }

    #[inline]
    fn child(&self, place: usize, byte: u8) -> Option<usize> {
        let child = self.children(place)? ^ usize::from(byte);
        (self.units.get(child)? & 0x8000_00ff == u32::from(byte)).then_some(child)
    }

    #[inline]
    fn ends_key(&self, place: usize) -> bool {
        self.units[place] >> 8 & 1 == 1
    }

    /// Whether `byte` is left as it is wherever ASCII follows it.
    pub(super) fn keeps_before_ascii(&self, byte: u8) -> bool {
        self.child(0, byte).is_none_or(|place| {
            !self.ends_key(place) && (1..128).all(|next| self.child(place, next).is_none())
        })
    }

    /// The length of the longest start of `text` that has a replacement, and that replacement.
    #[inline]
    pub(super) fn replace(&self, text: &str) -> Option<(usize, &str)> {
        let mut place = 0;
        let mut longest = None;
        for (byte, len) in text.bytes().zip(1..) {
            let Some(child) = self.child(place, byte).filter(|_| byte != 0) else { break };
            place = child;
            if self.ends_key(place) && text.is_char_boundary(len) {
                longest = Some((len, place));
            }
        }
        let (len, place) = longest?;
        let start = self.units.get(self.children(place)?)? & 0x7fff_ffff;
        Some((len, self.replacements.get(start as usize..)?.split('\0').next()?))
    }
}
