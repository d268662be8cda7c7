//! What holds for every smoother, in both precisions and both backends, on any corpus.

use quickcheck::{Arbitrary, Gen, QuickCheck};
use tallygram::*;

use crate::support::{LAYOUTS, Method, count_documents, scores};

/// Documents over 2 to 6 tokens, so that n-grams repeat.
#[derive(Clone, Debug)]
struct Corpus {
    documents: Vec<Vec<u8>>,
    /// Text that was not counted. It has unseen n-grams and unknown tokens.
    other: Vec<u8>,
    order: usize,
    closed: bool,
}

impl Arbitrary for Corpus {
    fn arbitrary(g: &mut Gen) -> Self {
        let mut below = |limit: u8| u8::arbitrary(g) % limit;
        let tokens = 2 + below(5);
        let lines = 1 + below(8);
        let order = 1 + usize::from(below(4));
        let documents =
            (0..lines).map(|_| (0..below(8)).map(|_| below(tokens)).collect()).collect();
        let other = (0..6).map(|_| below(7)).collect();
        Self { documents, other, order, closed: below(3) == 0 }
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let whole = self.clone();
        let smaller = self.documents.shrink().filter(|documents| !documents.is_empty());
        Box::new(smaller.map(move |documents| Self { documents, ..whole.clone() }))
    }
}

impl Corpus {
    fn vocabulary(&self) -> Vocabulary<u8> {
        let tokens = self.documents.concat().into_iter().chain([0]);
        if self.closed { Vocabulary::closed(tokens) } else { Vocabulary::open(tokens) }.unwrap()
    }

    fn counts(&self) -> Counts<u8> {
        let counter = SparseCounter::with_vocabulary(self.order, self.vocabulary()).unwrap();
        count_documents(counter, &self.documents)
    }

    /// The documents and the other text, back to back with their markers.
    fn ids(&self) -> Vec<Id> {
        let vocabulary = self.vocabulary();
        self.documents.iter().chain([&self.other]).flat_map(|d| vocabulary.encode(d)).collect()
    }
}

/// Makes a test that checks the body on seeded corpora, for every smoother and both precisions.
macro_rules! property {
    (fn $name:ident<$float:ident>($corpus:ident, $method:ident) $body:block) => {
        #[test]
        fn $name() {
            fn holds<$float: Float>($corpus: &Corpus, $method: Method) $body
            fn always(corpus: Corpus) {
                for method in Method::ALL {
                    holds::<f32>(&corpus, method);
                    holds::<f64>(&corpus, method);
                }
            }
            let seeded = QuickCheck::new().rng(Gen::from_size_and_seed(100, 1));
            seeded.tests(40).quickcheck(always as fn(Corpus));
        }
    };
}

property! {
    fn distributions_sum_to_one_on_seen_partly_seen_and_unseen_contexts<F>(corpus, method) {
        let model: Model<u8, F> = method.model(&corpus.counts());
        let dense = DenseModel::new(&model).unwrap();
        for context in laws::contexts(&model, &corpus.ids()) {
            laws::sums_to_one(&model, &context).unwrap();
            laws::sums_to_one(&dense, &context).unwrap();
            assert!(method == Method::Mle || model.distribution(&model.state_after(&context)).is_some());
        }
    }
}

property! {
    fn dense_equals_sparse<F>(corpus, method) {
        let model: Model<u8, F> = method.model(&corpus.counts());
        let counter = DenseCounter::new(corpus.order, corpus.vocabulary()).unwrap();
        let counts = count_documents(counter, &corpus.documents);
        assert_eq!(counts.ngrams(), model.ngrams());
        let dense = DenseModel::new(&method.model(&counts)).unwrap();
        for context in laws::contexts(&model, &corpus.ids()) {
            laws::models_agree(&model, &dense, &context).unwrap();
        }
    }
}

property! {
    fn batches_equal_single_steps_however_long_the_document<F>(corpus, method) {
        let estimate: Estimate<u8, F> = method.estimate(&corpus.counts());
        let long = corpus.documents.concat().into_iter().chain(corpus.other.clone()).cycle();
        let long = corpus.vocabulary().encode(long.take(600));
        let ids = [&long[5..20], &corpus.ids(), &long, &corpus.ids()].concat();
        for model in LAYOUTS.map(|layout| estimate.pack(layout).unwrap()) {
            laws::batch_equals_steps(&model, &ids).unwrap();
            laws::batch_equals_steps(&DenseModel::new(&model).unwrap(), &ids).unwrap();
        }
    }
}

property! {
    fn document_order_changes_no_score<F>(corpus, method) {
        let mut shuffled = corpus.documents.clone();
        shuffled.rotate_left(corpus.documents.len() / 2);
        shuffled.reverse();
        let [a, b] = [&corpus.documents, &shuffled].map(|documents| {
            let counts = count_documents(SparseCounter::new(corpus.order).unwrap(), documents);
            let model: Model<u8, F> = method.model(&counts);
            let all = corpus.documents.iter().chain([&corpus.other]);
            scores(&model, &Vec::from_iter(all.flat_map(|d| model.vocabulary().encode(d))))
        });
        for (a, b) in a.into_iter().zip(b) {
            let gap = a.prob().zip(b.prob()).map(|(a, b)| (a - b).abs().as_f64());
            assert!(a == b || gap.unwrap() < laws::tolerance::<F>(), "{a:?} and {b:?}");
        }
    }
}

property! {
    fn a_lower_order_from_the_same_counts_equals_counting_at_that_order<F>(corpus, method) {
        let higher = Corpus { order: corpus.order + 2, ..corpus.clone() }.counts();
        let estimate = higher.estimator().order(corpus.order).run(&*method.smoother()).unwrap();
        let direct: Model<u8, F> = method.model(&corpus.counts());
        let ids = corpus.ids();
        assert_eq!(scores(&estimate.into_model().unwrap(), &ids), scores(&direct, &ids));
    }
}

property! {
    fn ranking_is_preserved_as_far_as_each_smoother_promises<F>(corpus, method) {
        let counts = corpus.counts();
        let model: Model<u8, F> = method.model(&counts);
        let dense = DenseModel::new(&model).unwrap();
        for document in corpus.ids().split(|&id| id == EOS) {
            for end in 1..=document.len() {
                let context = &document[end.saturating_sub(corpus.order - 1)..end];
                assert_ranking(method, &model, &counts, context);
                assert_ranking(method, &dense, &counts, context);
            }
        }
    }
}

/// `context` is a full one.
fn assert_ranking<F: Float>(
    method: Method,
    model: &impl LanguageModel<u8, F>,
    counts: &Counts<u8>,
    context: &[Id],
) {
    let after = |context: &[Id]| model.distribution(&model.state_after(context));
    let Some(own) = after(context) else { return assert_eq!(method, Method::Mle) };
    let row = counts.row(context);
    let lower = context.get(1..).and_then(after);
    let outcomes = || model.vocabulary().outcomes().map(|id| id as usize);
    for (a, b) in outcomes().flat_map(|a| outcomes().map(move |b| (a, b))) {
        if !method.backs_off() {
            assert_eq!(own[a].partial_cmp(&own[b]), Some(row[a].cmp(&row[b])), "{method:?}");
            continue;
        }
        let ahead_on_count = match method {
            Method::Interpolated | Method::WittenBell => row[a] >= row[b],
            _ => row[a] == 0 && row[b] == 0,
        };
        if ahead_on_count && lower.as_ref().is_none_or(|lower| lower[a] >= lower[b]) {
            assert!((own[b] - own[a]).as_f64() < laws::tolerance::<F>(), "{method:?} {context:?}");
        }
    }
}

property! {
    fn seen_successors_keep_the_ranking_that_each_smoother_promises<F>(corpus, method) {
        // Repeats take some counts past the thresholds of Kneser-Ney and Katz.
        let repeats = corpus.documents.iter().take(2).cycle().take(3 * corpus.other[0] as usize);
        let documents = corpus.documents.iter().chain(repeats).cloned().collect();
        let counts = Corpus { documents, ..corpus.clone() }.counts();
        let model: Model<u8, F> = method.model(&counts);
        laws::seen_keep_ranking(&model, &counts, &method.smoother()).unwrap();
    }
}

property! {
    fn the_public_laws_hold<F>(corpus, method) {
        let order = corpus.order.min(3);
        laws::check_smoother::<u8, F>(&*method.smoother(), &corpus.documents, order).unwrap();
    }
}
