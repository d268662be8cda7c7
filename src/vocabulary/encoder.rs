//! Text to documents of ids. Training and scoring both come through here, so that one text has
//! one tokenisation.

use std::ops::Range;

use super::token::{BOS, EOS, Id};
use crate::error::Result;
use crate::io::lines::{is_white_space, lines, without_mark};
use crate::text::passage::Passage;
use crate::text::pieces::Pieces;
use crate::text::tokenizer::{Size, Tokenizer};

/// What a line end means. A written `<s>` or `</s>` ends a document under both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LineEnds {
    /// Each line that is not blank is a document.
    EndDocuments,
    /// The tokens of all lines are one document, even if there are none.
    Ignored,
}

/// Text on its way to ids: [`reset`](Self::reset), [`push`](Self::push) each passage, then
/// [`place_ids`](Self::place_ids). The buffers are reused.
#[derive(Default)]
pub(crate) struct Encoder {
    pub(crate) pieces: Pieces,
    pub(crate) documents: Vec<Document>,
    /// The documents back to back, each between BOS and EOS unless a passage breaks it off.
    pub(crate) ids: Vec<Id>,
    /// The id of each piece.
    piece_ids: Vec<Id>,
}

/// A document, or as much of it as lies in one passage.
#[derive(Clone)]
pub(crate) struct Document {
    pub(crate) pieces: Range<usize>,
    /// Where the ids that a model predicts lie in [`Encoder::ids`]: the pieces', then any EOS.
    pub(crate) ids: Range<usize>,
    pub(crate) size: Size,
    has_bos: bool,
}

impl Document {
    pub(crate) fn has_eos(&self) -> bool {
        self.ids.len() > self.pieces.len()
    }
}

impl Encoder {
    /// The documents of `text`, one for each line that is not blank.
    pub(crate) fn of_lines(tokenizer: &Tokenizer, text: &str) -> Result<Self> {
        let mut encoder = Self::default();
        encoder.reset(tokenizer);
        for line in lines(text) {
            encoder.push(tokenizer, Passage::whole(line), LineEnds::EndDocuments)?;
        }
        Ok(encoder)
    }

    pub(crate) fn reset(&mut self, tokenizer: &Tokenizer) {
        tokenizer.reset(&mut self.pieces);
        self.documents.clear();
    }

    /// Adds the documents of `passage`, which is from one record.
    #[inline]
    pub(crate) fn push(
        &mut self,
        tokenizer: &Tokenizer,
        passage: Passage<'_>,
        line_ends: LineEnds,
    ) -> Result<()> {
        let before_passage = self.documents.len();
        let mut open = passage.starts_mid_line.then(|| self.begin(false));
        let mut mid_line = passage.starts_mid_line;
        for line in tokenizer.lines(passage.text) {
            let before_line = self.documents.len();
            let text =
                if mid_line { line } else { without_mark(line).trim_start_matches(is_white_space) };
            let text = text.trim_end_matches(is_white_space);
            for (index, stretch) in tokenizer.between_markers(text).enumerate() {
                if index > 0 {
                    self.end(open.take(), true);
                }
                if !stretch.is_empty() {
                    let document = open.get_or_insert_with(|| self.begin(true));
                    document.size += tokenizer.cut(stretch, mid_line, &mut self.pieces)?;
                }
                mid_line = false;
            }
            let is_broken_off = passage.ends_mid_line && !line.ends_with('\n');
            if line_ends == LineEnds::EndDocuments && !is_broken_off {
                let only_markers = !text.is_empty() && self.documents.len() == before_line;
                self.end(open.take().or_else(|| only_markers.then(|| self.begin(true))), true);
            }
        }
        if line_ends == LineEnds::Ignored && self.documents.len() == before_passage {
            open.get_or_insert_with(|| self.begin(true));
        }
        self.end(open, !passage.ends_mid_line);
        Ok(())
    }

    /// A document with no tokens yet.
    #[inline]
    fn begin(&self, has_bos: bool) -> Document {
        let piece = self.pieces.spans.len();
        let id = self.documents.last().map_or(0, |last| last.ids.end) + usize::from(has_bos);
        Document { pieces: piece..piece, ids: id..id, size: Size::default(), has_bos }
    }

    /// Adds `document`, if there is one, with the pieces that were cut since it began.
    #[inline]
    fn end(&mut self, document: Option<Document>, with_eos: bool) {
        if let Some(mut document) = document {
            document.pieces.end = self.pieces.spans.len();
            document.ids.end += document.pieces.len() + usize::from(with_eos);
            self.documents.push(document);
        }
    }

    /// Fills [`Self::ids`]. `look_up` replaces its second argument by the id of each piece.
    pub(super) fn place_ids(&mut self, look_up: impl FnOnce(&Pieces, &mut Vec<Id>)) {
        look_up(&self.pieces, &mut self.piece_ids);
        self.ids.clear();
        for document in &self.documents {
            if document.has_bos {
                self.ids.push(BOS);
            }
            self.ids.extend_from_slice(&self.piece_ids[document.pieces.clone()]);
            if document.has_eos() {
                self.ids.push(EOS);
            }
        }
    }

    /// Gives ids to the tokens that were `missing`. `resolve` is told each one's document.
    pub(crate) fn resolve(
        &mut self,
        missing: Id,
        mut resolve: impl FnMut(usize, &str) -> Result<Id>,
    ) -> Result<()> {
        for (number, document) in self.documents.iter().enumerate() {
            let ids = &mut self.ids[document.ids.clone()];
            if ids.contains(&missing) {
                for (id, piece) in ids.iter_mut().zip(document.pieces.clone()) {
                    if *id == missing {
                        *id = resolve(number, self.pieces.text(piece))?;
                    }
                }
            }
        }
        Ok(())
    }
}
