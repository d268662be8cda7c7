//! Filtering a folder of shards, so that a job that was stopped can go on.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use foldhash::HashSet;
use rayon::prelude::*;

use super::journal::{self, Done, Journal, Stamp, digest, stamp};
use super::ranking::{FigureFile, find_cuts};
use super::shard::Job;
use super::verdict::Cuts;
use super::{Filtered, Outputs};
use crate::engine::runtime::workers::{self, lock};
use crate::error::{Error, Result};
use crate::io::folder::files;
use crate::io::input::Input;
use crate::io::output::Output;

/// Begins the names of the files of figures, which go when the job is finished.
const FIGURES: &str = ".tallygram-figures-";

pub(super) struct Folder<'a> {
    job: Job<'a>,
    /// The folder, with the way to read its files.
    input: Mutex<Input>,
    kept: PathBuf,
    rejected: Option<PathBuf>,
    bad: Option<PathBuf>,
    force: bool,
    /// A digest of the models and all settings.
    settings: u64,
    shards: Vec<Shard>,
}

struct Shard {
    /// Its path within the folder.
    name: PathBuf,
    bytes: u64,
    /// A digest of all that its figures depend on.
    scoring: u64,
}

impl<'a> Folder<'a> {
    /// `models` is a digest of the models.
    pub(super) fn new(
        job: Job<'a>,
        models: u64,
        input: Input,
        outputs: &Outputs<'_>,
    ) -> Result<Self> {
        let no_path =
            || Error::parameter("output", "a folder is filtered into a folder; name one with -o");
        let path = |output: &Output<'_>| output.path().map(Path::to_owned).ok_or_else(no_path);
        let kept = path(&outputs.kept)?;
        let rejected = outputs.rejected.as_ref().map(path).transpose()?;
        let bad = outputs.bad.as_ref().map(path).transpose()?;
        let folders =
            Vec::from_iter([&kept].into_iter().chain(&rejected).chain(&bad).map(PathBuf::as_path));
        for folder in &folders {
            if folder.exists() && !folder.is_dir() {
                return Err(Error::file(
                    folder,
                    "it is a file, and a folder is filtered into a folder",
                ));
            }
            let both = input.name().canonicalize().ok().zip(folder.canonicalize().ok());
            if both.is_some_and(|(input, output)| input.starts_with(output)) {
                return Err(Error::file(folder, "it holds the input; choose another output"));
            }
        }
        let shard = |name: PathBuf| {
            let stamp = stamp(&input.name().join(&name));
            let reading = (input.settings(), job.filter.skips_bad);
            let file = (name.as_os_str().as_encoded_bytes(), stamp);
            let scoring = digest(&(env!("CARGO_PKG_VERSION"), models, reading, file));
            Shard { name, bytes: stamp.map_or(0, |(bytes, _)| bytes), scoring }
        };
        let shards = files(input.name(), &folders)?.into_iter().map(shard).collect();
        let settings = digest(&(models, input.settings(), job.filter.settings()));
        let force = outputs.kept.is_forced();
        Ok(Self { job, input: input.into(), kept, rejected, bad, force, settings, shards })
    }

    pub(super) fn run(&self) -> Result<Filtered> {
        self.claim_outputs()?;
        let journal = Journal::open(&self.kept)?;
        self.refuse_leftovers(&journal)?;
        let cuts = self.cuts(&journal)?;
        let settings = digest(&(self.settings, &cuts, self.rejected.is_some()));
        let all = Mutex::new(Filtered::default());
        self.for_each_shard("Filtering", |shard| {
            let work = digest(&(shard.scoring, settings));
            let counts = match journal.done.get(&work) {
                Some(Done::Shard { outputs, counts, .. }) if *outputs == self.stamps(shard) => {
                    Filtered { finished_before: 1, ..*counts }
                }
                _ => {
                    let counts = Filtered { shards: 1, ..self.filter(shard, &cuts)? };
                    let name = shard.name.display().to_string();
                    journal.add(
                        work,
                        &Done::Shard {
                            name,
                            settings: self.settings,
                            outputs: self.stamps(shard),
                            counts,
                        },
                    )?;
                    counts
                }
            };
            *lock(&all) += counts;
            Ok(())
        })?;
        self.remove_figures();
        let all = *lock(&all);
        if all.bad > 0 && all.bad == all.records {
            let problem = "every record is bad; leave out --skip-bad to see why";
            return Err(Error::file(lock(&self.input).name(), problem));
        }
        Ok(all)
    }

    /// Refuses to replace files in a folder that no filter wrote, as when two arguments are
    /// swapped. Then it marks the folders as a filter's. One for bad records may never be needed.
    fn claim_outputs(&self) -> Result<()> {
        let is_claimed = |folder: &Path| self.force || folder.join(journal::NAME).exists();
        let folders = || [&self.kept].into_iter().chain(&self.rejected);
        let bad = self.bad.iter().filter(|_| !is_claimed(&self.kept));
        for folder in folders().chain(bad).filter(|folder| !is_claimed(folder)) {
            let mut paths = self.shards.iter().map(|shard| folder.join(&shard.name));
            if let Some(path) = paths.find(|path| path.exists()) {
                let problem =
                    "no filter wrote it; choose another output, or replace it with --force";
                return Err(Error::file(path, problem));
            }
        }
        folders().try_for_each(|folder| {
            fs::create_dir_all(folder).map_err(|error| Error::io("write", folder, error))?;
            Journal::open(folder).map(drop)
        })
    }

    /// Refuses a folder with output from other settings that this job would not replace, and that
    /// would then pass for its own.
    fn refuse_leftovers(&self, journal: &Journal) -> Result<()> {
        let own =
            HashSet::from_iter(self.shards.iter().map(|shard| shard.name.display().to_string()));
        for done in journal.done.values().filter(|_| !self.force) {
            if let Done::Shard { name, settings, outputs, .. } = done
                && *settings != self.settings
                && !own.contains(name)
                && outputs.first() == Some(&stamp(&self.kept.join(name)))
            {
                let problem = "it is from other settings, and its input is gone; remove it, or keep it with --force";
                return Err(Error::file(self.kept.join(name), problem));
            }
        }
        Ok(())
    }

    fn stamps(&self, shard: &Shard) -> Vec<Stamp> {
        let folders = [&self.kept].into_iter().chain(&self.rejected).chain(&self.bad);
        folders.map(|folder| stamp(&folder.join(&shard.name))).collect()
    }

    fn input(&self, shard: &Shard) -> Input {
        lock(&self.input).within(&shard.name)
    }

    fn cuts(&self, journal: &Journal) -> Result<Cuts> {
        let shares = self.job.filter.shares();
        if shares.is_empty() {
            return Ok(Cuts::new());
        }
        let work =
            digest(&(&shares, Vec::from_iter(self.shards.iter().map(|shard| shard.scoring))));
        if let Some(Done::Cuts(cuts)) = journal.done.get(&work)
            && cuts.len() == shares.len()
        {
            return Ok(cuts.clone());
        }
        self.for_each_shard("Scoring", |shard| self.figures(shard).map(drop))?;
        let cuts =
            find_cuts(&shares, self.shards.len(), |index| self.figures(&self.shards[index]))?;
        journal.add(work, &Done::Cuts(cuts.clone()))?;
        Ok(cuts)
    }

    /// The figures of `shard`, which is scored unless they are there.
    fn figures(&self, shard: &Shard) -> Result<FigureFile> {
        let path = self.kept.join(format!("{FIGURES}{:016x}", shard.scoring));
        if !path.exists() {
            self.job.write_figures(self.input(shard), Output::from(&path))?;
        }
        FigureFile::from_start(&path, File::open(&path))
    }

    /// What cannot be removed only takes some room.
    fn remove_figures(&self) {
        let entries = self.kept.read_dir().into_iter().flatten().flatten();
        let figures =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(FIGURES));
        figures.for_each(|entry| drop(fs::remove_file(entry.path())));
    }

    fn filter(&self, shard: &Shard, cuts: &Cuts) -> Result<Filtered> {
        let input = self.input(shard);
        let output = |folder: &PathBuf| {
            Output::from(folder.join(&shard.name)).force(true).compressed_like(input.name())
        };
        let outputs = Outputs {
            kept: output(&self.kept).with_folders()?,
            rejected: self
                .rejected
                .as_ref()
                .map(|folder| output(folder).with_folders())
                .transpose()?,
            bad: self.bad.as_ref().map(output),
        };
        outputs.all().try_for_each(|output| output.existing().keep(&input))?;
        match cuts.is_empty() {
            true => self.job.run(input, outputs),
            false => self.job.copy(input, Some(self.figures(shard)?), cuts, outputs),
        }
    }

    /// Each thread takes shards, the largest first, and at the end helps with those of others.
    fn for_each_shard(
        &self,
        stage: &'static str,
        work: impl Fn(&Shard) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut waiting = Vec::from_iter(&self.shards);
        waiting.sort_by_key(|shard| Reverse(shard.bytes));
        let total = waiting.iter().map(|shard| shard.bytes).sum();
        let waiting = Mutex::new(waiting.into_iter());
        let done = Mutex::new(0);
        let next = || lock(&waiting).next();
        workers::report(stage, 0, Some(total));
        (0..rayon::current_num_threads()).into_par_iter().with_max_len(1).try_for_each(|_| {
            while let Some(shard) = next() {
                work(shard).inspect_err(|_| *lock(&waiting) = Vec::new().into_iter())?;
                let mut done = lock(&done);
                *done += shard.bytes;
                workers::report(stage, *done, Some(total));
            }
            Ok(())
        })
    }
}
