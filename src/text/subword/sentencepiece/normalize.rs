//! What a model does to text before it cuts it.

use super::character_map::CharacterMap;
use super::file::Normalizing;
use super::trie::Trie;

/// How a space is written in a piece.
pub(super) const SPACE: &str = "▁";

pub(super) struct Normalizer {
    map: CharacterMap,
    /// The user-defined symbols, which stay as they are.
    pub(super) symbols: Trie,
    /// Whether a byte is ASCII, not a space, and left as it is wherever ASCII follows.
    is_plain: [bool; 256],
    adds_space: bool,
    squeezes_spaces: bool,
    space_is_suffix: bool,
    space: &'static str,
}

impl Normalizer {
    pub(super) fn new(
        settings: &Normalizing,
        space_is_suffix: bool,
        symbols: &[(&str, u32)],
    ) -> Option<Self> {
        let map = CharacterMap::parse(&settings.character_map)?;
        let is_plain = std::array::from_fn(|byte| {
            let byte = byte as u8;
            let begins_symbol = symbols.iter().any(|(symbol, _)| symbol.as_bytes()[0] == byte);
            byte.is_ascii_graphic() && map.keeps_before_ascii(byte) && !begins_symbol
        });
        Some(Self {
            map,
            symbols: Trie::new(symbols.to_vec())?,
            is_plain,
            adds_space: settings.adds_space(),
            squeezes_spaces: settings.squeezes_spaces(),
            space_is_suffix,
            space: if settings.escapes_spaces() { SPACE } else { " " },
        })
    }

    /// Replaces `normal`. Text that starts `mid_line` does so with a space, which stays.
    pub(super) fn apply(&self, text: &str, mid_line: bool, normal: &mut String) {
        normal.clear();
        let mut rest = text;
        if mid_line && self.adds_space {
            rest = rest.strip_prefix(' ').unwrap_or(rest);
        }
        let keeps_first_space = mid_line && !self.adds_space;
        let mut drops_spaces = self.squeezes_spaces && !keeps_first_space;
        while drops_spaces && let Some((len, " ")) = self.next(rest) {
            rest = &rest[len..];
        }
        if rest.is_empty() {
            return;
        }
        if self.adds_space && !self.space_is_suffix {
            normal.push_str(self.space);
        }
        loop {
            let plain = self.plain_len(rest.as_bytes());
            normal.push_str(&rest[..plain]);
            drops_spaces &= plain == 0;
            let Some((len, part)) = self.next(&rest[plain..]) else { break };
            rest = &rest[plain + len..];
            for c in if drops_spaces { part.trim_start_matches(' ') } else { part }.chars() {
                match c {
                    ' ' => normal.push_str(self.space),
                    _ => normal.push(c),
                }
                drops_spaces = self.squeezes_spaces && c == ' ';
            }
        }
        if self.squeezes_spaces {
            normal.truncate(normal.trim_end_matches(self.space).len());
        }
        if self.adds_space && self.space_is_suffix {
            normal.push_str(self.space);
        }
    }

    /// How many bytes at the start of `text` need no look in the tables.
    #[inline]
    fn plain_len(&self, text: &[u8]) -> usize {
        let len = text.iter().take_while(|&&byte| self.is_plain[usize::from(byte)]).count();
        // The last of them may join an accent that follows.
        if text.get(len).is_none_or(u8::is_ascii) { len } else { len.saturating_sub(1) }
    }

    /// The length of the next part of `text`, and what it becomes.
    #[inline]
    fn next<'a>(&'a self, text: &'a str) -> Option<(usize, &'a str)> {
        let first = text.chars().next()?.len_utf8();
        let kept = |len| (len, &text[..len]);
        let symbol = self.symbols.longest(text).map(kept);
        Some(symbol.or_else(|| self.map.replace(text)).unwrap_or_else(|| kept(first)))
    }
}
