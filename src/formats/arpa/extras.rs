//! What ARPA has no place for, and where it goes.
//!
//! No comment is read by every toolkit: NeMo wants `\data\` on the first line, and KenLM allows
//! only white space after `\end\`. So the extras are JSON written in white space there, a space or
//! a tab for each bit. A zero before the number of unigrams announces them, so that their loss is
//! noticed. The same JSON is also read from [`COMMENT`] lines before `\data\`.

use serde::{Deserialize, Serialize};

use crate::formats::vocabulary::Settings;

pub(super) const COMMENT: &str = "# tallygram: ";

/// Bytes of JSON on each line. Other readers have limits on the length of one.
const LINE_BYTES: usize = 64;

/// They are written only if they differ from the default.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Extras {
    #[serde(flatten)]
    pub(super) settings: Settings,
    /// Whether tokens are percent-encoded.
    pub(super) escaped: bool,
    /// Whether [`ZERO`](super::ZERO) stands for a weight of zero. In other files it is the number
    /// that it says, as it is for KenLM and the decoders that were tuned on its scores.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) zeros: bool,
}

impl Extras {
    pub(super) fn to_white_space(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).expect("the extras are plain data");
        let bits = |&byte: &u8| {
            (0..8).rev().map(move |bit| if byte >> bit & 1 == 1 { b'\t' } else { b' ' })
        };
        json.chunks(LINE_BYTES).flat_map(|line| line.iter().flat_map(bits).chain(*b"\n")).collect()
    }

    /// `text` is all that follows `\end\`.
    pub(super) fn from_white_space(text: &[u8]) -> Option<Self> {
        let bits = Vec::from_iter(text.iter().filter(|byte| b" \t".contains(byte)));
        let byte =
            |bits: &[&u8; 8]| bits.iter().fold(0, |byte, &&bit| byte << 1 | u8::from(bit == b'\t'));
        let json = Vec::from_iter(bits.as_chunks().0.iter().map(byte));
        serde_json::from_slice(&json).ok()
    }
}
