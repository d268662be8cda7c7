//! The parts of a SentencePiece model's protocol buffer that encoding needs.

use prost::{Enumeration, Message};

#[derive(Message)]
pub(super) struct ModelFile {
    #[prost(message, repeated, tag = "1")]
    pub(super) pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    pub(super) training: Option<Training>,
    #[prost(message, optional, tag = "3")]
    pub(super) normalizing: Option<Normalizing>,
}

#[derive(Message)]
pub(super) struct Piece {
    #[prost(string, tag = "1")]
    pub(super) text: String,
    #[prost(float, tag = "2")]
    pub(super) score: f32,
    #[prost(enumeration = "Role", optional, tag = "3")]
    role: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Enumeration)]
pub(super) enum Role {
    Normal = 1,
    Unknown = 2,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
    Byte = 6,
}

#[derive(Message)]
pub(super) struct Training {
    #[prost(enumeration = "Algorithm", optional, tag = "3")]
    algorithm: Option<i32>,
    #[prost(bool, tag = "24")]
    pub(super) space_is_suffix: bool,
    #[prost(bool, tag = "35")]
    pub(super) byte_fallback: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Enumeration)]
pub(super) enum Algorithm {
    Unigram = 1,
    Bpe = 2,
    Word = 3,
    Character = 4,
}

#[derive(Message)]
pub(super) struct Normalizing {
    #[prost(bytes = "vec", tag = "2")]
    pub(super) character_map: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    adds_space: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    squeezes_spaces: Option<bool>,
    #[prost(bool, optional, tag = "5", default = "true")]
    escapes_spaces: Option<bool>,
}
