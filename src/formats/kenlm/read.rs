//! Opening a KenLM binary.

use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::header::Header;
use super::plan::Plan;
pub(crate) use super::words::Names;
use super::words::{KenlmWords, Strings};
use crate::engine::runtime::column::Column;
use crate::engine::runtime::mapping::Mapping;
use crate::engine::runtime::memory;
use crate::engine::table::kenlm::{KenlmTable, damaged};
use crate::error::{Error, Result};
use crate::estimate::Origin;
use crate::float::Float;
use crate::model::backoff::Model;
use crate::model::stored::{KenlmFile, Stored};
use crate::vocabulary::token::Spell;

/// `encoding` is that of words that are not UTF-8, and `names` is for a file without words.
pub(in crate::formats) fn open<T: Spell + ?Sized, F: Float>(
    path: &Path,
    map: Mapping,
    encoding: Option<&'static Encoding>,
    names: Option<Names>,
) -> Result<Model<T, F>> {
    let map = Arc::new(map);
    memory::prefer_huge_pages(map.as_ptr(), map.len());
    let refuse = |problem: String| Error::file(path, problem);
    let header = Header::parse(&map).map_err(refuse)?;
    let Plan { index, numbering, levels, end } = Plan::of(&header, &map).map_err(refuse)?;
    let strings = match names {
        _ if header.has_words => Strings::in_file(&map, end, index.ids()).map_err(refuse)?,
        Some(names) => Strings::Named(Box::new(names)),
        None => Strings::Absent,
    };
    let is_whole = !matches!(strings, Strings::Named(_)) && encoding.is_none();

    let bytes =
        Column::mapped(&map, 0..map.len()).ok_or_else(|| refuse(damaged("it is unreadable")))?;
    let ngrams = header.counts.iter().map(|&count| count as usize).collect();
    let table = KenlmTable::new(bytes, ngrams, levels, numbering);
    if !table.fits_state() {
        let order = table.order();
        return Err(refuse(format!(
            "its order, {order}, is past the limit for a KenLM binary of so many words; use the \
             ARPA file that it was built from"
        )));
    }
    let words = KenlmWords { path: path.to_owned(), map, index, numbering, strings };
    let method = format!("read from a KenLM binary ({})", header.kind.describe());
    Ok(Model::new(
        Arc::new(words.into_vocabulary(encoding)?),
        Stored::Kenlm(KenlmFile { path: path.to_owned(), table, is_whole }),
        Origin { method, ..Origin::default() },
    ))
}
