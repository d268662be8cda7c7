//! The header of a KenLM binary.

use crate::engine::table::bits::read;
use crate::engine::table::kenlm::damaged;
use crate::engine::trie::{MAX_NGRAMS, MAX_ORDER};

const MAGIC: &[u8] = b"mmap lm http://kheafield.com/code format version ";
const VERSION: &[u8] = b"5\n";
const UNFINISHED: &[u8] = b"mmap lm http://kheafield.com/code incomplete";

/// Where each field is. What lies before the order is the same in every file.
const ORDER: usize = 88;
const MULTIPLIER: usize = 92;
const KIND: usize = 96;
const HAS_WORDS: usize = 100;
const LAYOUT_VERSION: usize = 104;
const COUNTS: usize = 108;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Probing { has_rest_costs: bool },
    Trie { is_quantised: bool, is_compressed: bool },
}

/// In the order of their numbers in a file.
const KINDS: [Kind; 6] = [
    Kind::Probing { has_rest_costs: false },
    Kind::Probing { has_rest_costs: true },
    Kind::Trie { is_quantised: false, is_compressed: false },
    Kind::Trie { is_quantised: true, is_compressed: false },
    Kind::Trie { is_quantised: false, is_compressed: true },
    Kind::Trie { is_quantised: true, is_compressed: true },
];

impl Kind {
    fn layout_version(self) -> u32 {
        u32::from(matches!(self, Self::Trie { .. }))
    }

    pub(super) fn describe(self) -> String {
        let option = |is_set, text| if is_set { text } else { "" };
        match self {
            Self::Probing { has_rest_costs } => {
                format!("probing{}", option(has_rest_costs, ", with rest costs"))
            }
            Self::Trie { is_quantised, is_compressed } => format!(
                "trie{}{}",
                option(is_quantised, ", quantised"),
                option(is_compressed, ", with compressed pointers")
            ),
        }
    }
}

pub(super) struct Header {
    pub(super) kind: Kind,
    /// Buckets for each entry of a hash table.
    pub(super) multiplier: f32,
    pub(super) has_words: bool,
    pub(super) counts: Vec<u64>,
}

pub(super) const TRUNCATED: &str = "the KenLM binary is truncated or damaged; copy the file again";

/// The magic string, and numbers by which KenLM knows that it reads them as they were written.
fn preamble() -> Vec<u8> {
    let mut bytes = [MAGIC, VERSION].concat();
    bytes.resize(56, 0);
    bytes.extend(bytemuck::bytes_of(&[0f32, 1.0, -0.5]));
    bytes.extend(bytemuck::bytes_of(&[1, u32::MAX, 0]));
    bytes.extend(1u64.to_le_bytes());
    bytes
}

impl Header {
    pub(super) fn len(&self) -> usize {
        (COUNTS + size_of_val(self.counts.as_slice())).next_multiple_of(8)
    }

    /// The error says what is wrong with the file.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        if bytes.starts_with(UNFINISHED) {
            return Err("KenLM's build_binary did not finish writing it; build it again".into());
        }
        if bytes.len() < COUNTS {
            return Err(TRUNCATED.into());
        }
        if !bytes.starts_with(&preamble()) {
            return Err("it is a KenLM binary, but not of version 5 from a 64-bit little-endian \
                        machine; use the ARPA file that it was built from"
                .into());
        }
        let kind = KINDS.get(read::<u32>(bytes, KIND) as usize).copied();
        let kind = kind.filter(|kind| kind.layout_version() == read::<u32>(bytes, LAYOUT_VERSION));
        let order = usize::from(bytes[ORDER]);
        let header = Self {
            kind: kind.ok_or_else(|| damaged("its layout is unknown"))?,
            multiplier: read(bytes, MULTIPLIER),
            has_words: bytes[HAS_WORDS] != 0,
            counts: (0..order).map(|level| read(bytes, COUNTS + 8 * level)).collect(),
        };
        if !(2..=MAX_ORDER).contains(&order) || !(1.0..f32::INFINITY).contains(&header.multiplier) {
            return Err(damaged("its order or multiplier is impossible"));
        }
        match header.counts.iter().copied().fold(0, u64::max) {
            most if most > bytes.len() as u64 * 8 => Err(TRUNCATED.into()),
            most if most > MAX_NGRAMS as u64 => {
                Err(format!("it has {most} n-grams of one order, past the limit of {MAX_NGRAMS}"))
            }
            _ => Ok(header),
        }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let kind = KINDS.iter().take_while(|&&kind| kind != self.kind).count();
        let fields = [
            self.counts.len() as u32,
            self.multiplier.to_bits(),
            kind as u32,
            u32::from(self.has_words),
            self.kind.layout_version(),
        ];
        let mut bytes = preamble();
        bytes.extend(bytemuck::bytes_of(&fields));
        bytes.extend(bytemuck::cast_slice(&self.counts));
        bytes.resize(self.len(), 0);
        bytes
    }
}
