//! A tokenizer in JSON, as model files, shards and ARPA comments hold it.

use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::subword::Subword;
use crate::text::tokenizer::{Definition, Tokenizer, Unit};

#[derive(Serialize, Deserialize)]
struct StoredTokenizer {
    unit: StoredUnit,
    lowercase: bool,
    nfc: bool,
    /// From version 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    normalizer: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredUnit {
    Whitespace,
    Words,
    Characters,
    Bytes,
    /// The text of a `tokenizer.json`.
    Subword(Arc<str>),
    /// A SentencePiece model in base64. From version 2.
    SentencePiece(Arc<str>),
    /// From version 2.
    Ids {
        separator: Option<u32>,
    },
}

impl Tokenizer {
    /// Whether version 1 of the native files can hold it.
    pub(super) fn fits_version_1(&self) -> bool {
        let is_new = matches!(
            self.unit,
            Unit::Ids { .. }
                | Unit::Subword(Subword { definition: Definition::SentencePiece(_), .. })
        );
        !is_new && self.normalizer.is_none()
    }
}

impl Serialize for Tokenizer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let unit = match &self.unit {
            Unit::Whitespace => StoredUnit::Whitespace,
            Unit::Words => StoredUnit::Words,
            Unit::Characters => StoredUnit::Characters,
            Unit::Bytes => StoredUnit::Bytes,
            Unit::Subword(subword) => match subword.definition.clone() {
                Definition::Json(json) => StoredUnit::Subword(json),
                Definition::SentencePiece(base64) => StoredUnit::SentencePiece(base64),
            },
            &Unit::Ids { separator } => StoredUnit::Ids { separator },
        };
        let normalizer = self.normalizer.map(|normalizer| normalizer.name().into());
        StoredTokenizer { unit, lowercase: self.lowercase, nfc: self.nfc, normalizer }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Tokenizer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredTokenizer { unit, lowercase, nfc, normalizer } =
            Deserialize::deserialize(deserializer)?;
        let subword = |definition| Subword::parse(definition).map_err(D::Error::custom);
        let unit = match unit {
            StoredUnit::Whitespace => Unit::Whitespace,
            StoredUnit::Words => Unit::Words,
            StoredUnit::Characters => Unit::Characters,
            StoredUnit::Bytes => Unit::Bytes,
            StoredUnit::Subword(json) => Unit::Subword(subword(Definition::Json(json))?),
            StoredUnit::SentencePiece(base64) => {
                Unit::Subword(subword(Definition::SentencePiece(base64))?)
            }
            StoredUnit::Ids { separator } => Unit::Ids { separator },
        };
        let normalizer =
            normalizer.map(|name| name.parse()).transpose().map_err(D::Error::custom)?;
        Ok(Self { unit, lowercase, nfc, normalizer })
    }
}
