//! Parallel work whose results are committed in order, so that no output depends on the number
//! of threads. Jobs are recycled, so their buffers are allocated once.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::workers::{checkpoint, lock, report};
use crate::error::{Error, Result};

/// Calls `fill` until it returns false, `work` on each filled job in parallel, and `commit` on
/// each in the order of filling. The first error in that order is returned.
pub(crate) fn stream<J: Default + Send>(
    fill: impl FnMut(&mut J) -> Result<bool> + Send,
    work: impl Fn(&mut J) -> Result<()> + Sync,
    commit: impl FnMut(&mut J) -> Result<()> + Send,
) -> Result<()> {
    stream_at_most(usual_jobs(), fill, work, commit)
}

/// Enough jobs in flight that no thread waits for another's to be committed.
pub(crate) fn usual_jobs() -> usize {
    3 * rayon::current_num_threads()
}

/// [`stream`] with at most `jobs` in flight.
pub(crate) fn stream_at_most<J: Default + Send>(
    jobs: usize,
    mut fill: impl FnMut(&mut J) -> Result<bool> + Send,
    work: impl Fn(&mut J) -> Result<()> + Sync,
    mut commit: impl FnMut(&mut J) -> Result<()> + Send,
) -> Result<()> {
    let buffers = Vec::from_iter((0..jobs).map(|_| Apart(Mutex::new(J::default()))));
    run(
        jobs,
        &mut |job| fill(&mut lock(&buffers[job].0)),
        &|job| work(&mut lock(&buffers[job].0)),
        &mut |job| commit(&mut lock(&buffers[job].0)),
    )
}

/// A job's buffers, in cache lines that no other thread writes to.
#[repr(align(128))]
struct Apart<J>(Mutex<J>);

/// Knows the jobs by number alone, so that it is compiled once and not for each of some forty stages.
fn run<'a>(
    jobs: usize,
    fill: Stage<'a, bool>,
    work: Work<'a>,
    commit: Stage<'a, ()>,
) -> Result<()> {
    let threads = rayon::current_num_threads().min(jobs);
    let pipeline = Pipeline {
        filler: Mutex::new(Filler { fill, filled: 0, ended: false }),
        work,
        commit: Mutex::new(commit),
        queue: Mutex::new(Queue {
            spare: (0..jobs).collect(),
            finished: BTreeMap::new(),
            committed: 0,
            idle: threads - 1,
            error: None,
        }),
    };
    rayon::scope(|scope| pipeline.serve(scope));
    lock(&pipeline.queue).error.take().map_or(Ok(()), Err)
}

/// [`stream`] over a list of tasks, reporting progress under the name `stage`.
pub(crate) fn each<I: Sync, J: Default + Send>(
    stage: &'static str,
    tasks: &[I],
    work: impl Fn(&I, &mut J) -> Result<()> + Sync,
    commit: impl FnMut(&I, &mut J) -> Result<()> + Send,
) -> Result<()> {
    each_at_most(usual_jobs(), stage, tasks, work, commit)
}

/// [`each`] with at most `jobs` in flight.
pub(super) fn each_at_most<I: Sync, J: Default + Send>(
    jobs: usize,
    stage: &'static str,
    tasks: &[I],
    work: impl Fn(&I, &mut J) -> Result<()> + Sync,
    mut commit: impl FnMut(&I, &mut J) -> Result<()> + Send,
) -> Result<()> {
    if let [only] = tasks {
        let job = &mut J::default();
        return work(only, job).and_then(|()| commit(only, job));
    }
    let mut indices = 0..tasks.len();
    stream_at_most(
        jobs,
        |(index, _): &mut (usize, J)| Ok(indices.next().map(|next| *index = next).is_some()),
        |(index, job)| work(&tasks[*index], job),
        |(index, job)| {
            report(stage, *index as u64 + 1, Some(tasks.len() as u64));
            commit(&tasks[*index], job)
        },
    )
}

type Stage<'a, R> = &'a mut (dyn FnMut(usize) -> Result<R> + Send);
type Work<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

struct Pipeline<'a> {
    filler: Mutex<Filler<'a>>,
    work: Work<'a>,
    commit: Mutex<Stage<'a, ()>>,
    queue: Mutex<Queue>,
}

struct Filler<'a> {
    fill: Stage<'a, bool>,
    filled: usize,
    ended: bool,
}

struct Queue {
    spare: Vec<usize>,
    finished: BTreeMap<usize, (usize, Result<()>)>,
    committed: usize,
    /// Workers that could be started.
    idle: usize,
    error: Option<Error>,
}

impl Pipeline<'_> {
    /// A worker never waits for its turn: it leaves its job in the queue, and stops if there is
    /// no spare one. So `work` may itself use rayon without deadlock.
    fn serve<'s>(&'s self, scope: &rayon::Scope<'s>) {
        while let Some(job) = self.take_spare(scope) {
            let mut filler = lock(&self.filler);
            if filler.ended {
                return;
            }
            let filled = checkpoint().and_then(|()| (filler.fill)(job));
            filler.ended = !matches!(filled, Ok(true));
            let turn = filler.filled;
            filler.filled += 1;
            drop(filler);
            let outcome = match filled {
                Ok(true) => (self.work)(job),
                Ok(false) => return,
                Err(error) => Err(error),
            };
            lock(&self.queue).finished.insert(turn, (job, outcome));
            self.commit_ready(scope);
        }
    }

    fn take_spare<'s>(&'s self, scope: &rayon::Scope<'s>) -> Option<usize> {
        let mut queue = lock(&self.queue);
        let job = queue.spare.pop().filter(|_| queue.error.is_none());
        match job {
            Some(_) => self.wake(&mut queue, scope),
            None => queue.idle += 1,
        }
        job
    }

    fn wake<'s>(&'s self, queue: &mut Queue, scope: &rayon::Scope<'s>) {
        if queue.idle > 0 && !queue.spare.is_empty() {
            queue.idle -= 1;
            scope.spawn(|scope| self.serve(scope));
        }
    }

    fn commit_ready<'s>(&'s self, scope: &rayon::Scope<'s>) {
        let mut queue = lock(&self.queue);
        while let Some((job, outcome)) = {
            let turn = queue.committed;
            queue.finished.remove(&turn)
        } {
            drop(queue);
            let outcome = outcome.and_then(|()| lock(&self.commit)(job));
            queue = lock(&self.queue);
            if let Err(error) = outcome {
                queue.error = Some(error);
                return;
            }
            queue.committed += 1;
            queue.spare.push(job);
            self.wake(&mut queue, scope);
        }
    }
}
