//! Threads change no result, and jobs can be stopped.

use std::ops::ControlFlow;

use tallygram::*;

use crate::common::babble;
use crate::support::{LAYOUTS, Method, assert_refused, count_input, evaluate, written};

fn on<R: Send>(threads: usize, job: impl FnOnce() -> R + Send) -> Result<R> {
    workers::run(Some(threads), || Ok(job()), |_| ControlFlow::Continue(()))
}

#[test]
fn every_thread_count_gives_the_same_bytes_and_figures() {
    let text = babble(1, 8000, 2000);
    let job = || {
        let counts = count_input(Input::from_text(&*text), 3).unwrap();
        let mut files = vec![written(|output| counts.save(output))];
        for method in Method::ALL {
            files.push(written(|output| method.estimate::<str, f32>(&counts).save(output)));
            files.push(written(|output| method.estimate::<str, f64>(&counts).save(output)));
        }
        let model: Model = Method::KneserNey.model(&counts);
        let mixed = Model::mix(&[&model, &Method::Katz.model(&counts)], &[0.5, 0.5]).unwrap();
        for estimate in [mixed, model.prune(Prune::Keep(30_000)).unwrap()] {
            files.push(written(|output| estimate.write_arpa(output)));
            files.extend(LAYOUTS.map(|layout| written(|out| estimate.write_native(out, layout))));
        }
        (files, evaluate(&model, &text))
    };
    let alone = on(1, job).unwrap();
    assert!(on(2, job).unwrap() == alone);
    assert!(on(5, job).unwrap() == alone);
}

#[test]
fn the_watcher_can_stop_a_job_that_would_never_end() {
    struct Endless;
    impl std::io::Read for Endless {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            b"a b c\n".as_slice().read(buffer)
        }
    }
    let job = || count_input(Input::from_reader("endless", Endless), 2);
    assert!(matches!(workers::run(None, job, |_| ControlFlow::Break(())), Err(Error::Interrupted)));
}

#[test]
fn zero_threads_are_refused() {
    assert_refused(on(0, || ()), &["threads"]);
}

#[test]
fn models_and_their_parts_can_be_shared_between_threads() {
    // The inherent constant applies where its bounds hold, and the trait's elsewhere.
    struct Probe<T>(T);
    impl<T: Send + Sync> Probe<T> {
        const SHARED: bool = true;
    }
    trait Otherwise {
        const SHARED: bool = false;
    }
    impl<T> Otherwise for Probe<T> {}

    let shared = [
        Probe::<(Model, Model<char, f64>, DenseModel, Estimate, Counts, State)>::SHARED,
        Probe::<(SparseCounter, DenseCounter, Vocabulary, Tokenizer, Workspace)>::SHARED,
        Probe::<(Metrics, Scorer, Sampler<'_, str, f32, Model>, Error)>::SHARED,
        Probe::<(Mixture<'_>, MixtureState)>::SHARED,
        !Probe::<std::rc::Rc<Model>>::SHARED,
    ];
    assert_eq!(shared, [true; 5]);
}
