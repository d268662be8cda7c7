//! Without the `subword` feature a subword model still opens and saves, but cannot read text.

use std::path::Path;

use super::pieces::Pieces;
use super::tokenizer::Definition;
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Subword {
    pub(crate) definition: Definition,
    pub(super) unknown: Option<String>,
}

fn needs_feature<T>() -> Result<T> {
    Err(Error::Incompatible("a subword tokenizer needs tallygram's `subword` feature".into()))
}

impl Subword {
    pub(crate) fn parse(definition: Definition) -> Result<Self> {
        Ok(Self { definition, unknown: None })
    }

    pub(super) fn read(_: &Path) -> Result<Self> {
        needs_feature()
    }

    pub(super) fn learn(_: impl Iterator, _: usize) -> Result<Self> {
        needs_feature()
    }

    pub(super) fn all(&self) -> Vec<String> {
        Vec::new()
    }

    pub(super) fn numbered(&self) -> Vec<(u32, String)> {
        Vec::new()
    }

    pub(super) fn cut(&self, _: &str, _: bool, _: &mut Pieces) -> Result<()> {
        needs_feature()
    }

    pub(super) fn show(&self, _: &str) -> Option<String> {
        None
    }

    pub(super) fn spell(&self, _: &str) -> Option<String> {
        None
    }

    pub(super) fn join(&self, _: &[&str]) -> Result<String> {
        needs_feature()
    }
}
