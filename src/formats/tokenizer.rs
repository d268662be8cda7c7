//! A tokenizer in JSON, as model files, shards and ARPA comments hold it.

use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::subword::Subword;
use crate::text::tokenizer::{Tokenizer, Unit};

#[derive(Serialize, Deserialize)]
struct StoredTokenizer {
    unit: StoredUnit,
    lowercase: bool,
    nfc: bool,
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
}

impl Serialize for Tokenizer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let unit = match &self.unit {
            Unit::Whitespace => StoredUnit::Whitespace,
            Unit::Words => StoredUnit::Words,
            Unit::Characters => StoredUnit::Characters,
            Unit::Bytes => StoredUnit::Bytes,
            Unit::Subword(subword) => StoredUnit::Subword(Arc::clone(&subword.json)),
        };
        StoredTokenizer { unit, lowercase: self.lowercase, nfc: self.nfc }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Tokenizer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredTokenizer { unit, lowercase, nfc } = Deserialize::deserialize(deserializer)?;
        let unit = match unit {
            StoredUnit::Whitespace => Unit::Whitespace,
            StoredUnit::Words => Unit::Words,
            StoredUnit::Characters => Unit::Characters,
            StoredUnit::Bytes => Unit::Bytes,
            StoredUnit::Subword(json) => {
                Unit::Subword(Subword::parse(json).map_err(D::Error::custom)?)
            }
        };
        Ok(Self { unit, lowercase, nfc })
    }
}
