//! Every feature of the library on any corpus.
//!
//!     cargo bench --bench features -- TRAIN TEST [--order N] [--runs N] [--only JOB,...]

mod common;

use std::hint::black_box;

use clap::Parser;
use common::{Options, median, seconds};
use tallygram::smooth::{Order, Rule};
use tallygram::*;

/// A smoother from outside the crate.
struct Dirichlet(f64);

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for Dirichlet {
    fn name(&self) -> String {
        "dirichlet".into()
    }

    fn rule(&self, _: &Order<'_, T>) -> Result<Rule<'_, F>> {
        Ok(Rule::interpolated(|_, _| F::of(self.0)))
    }
}

struct Bench(Options);

impl Bench {
    /// Prints the time for each of `items`.
    fn time<R>(&self, name: &str, items: usize, job: impl Fn() -> Result<R>) {
        if self.0.wants(name) {
            let time = median((0..self.0.runs).map(|_| seconds(|| job().expect(name))).collect());
            println!("| {name} | {time:.3} | {:.1} |", time * 1e9 / items as f64);
        }
    }

    fn count(&self, order: usize, tokenizer: Tokenizer) -> Result<Counts> {
        let mut counter = SparseCounter::new(order)?.tokenizer(tokenizer);
        counter.read(&self.0.train)?;
        counter.finish()
    }

    fn training(&self, counts: &Counts, text: &str) -> Result<()> {
        let order = self.0.order;
        let tokens = counts.transitions() as usize;
        for order in [1, 2, 3, 5, 10, 20] {
            let train =
                || self.count(order, Tokenizer::default())?.estimate::<f32>(&KneserNey::new());
            self.time(&format!("train, order {order} (token)"), tokens, train);
        }
        let smoothers: [(_, &dyn Smoother); 8] = [
            ("mle", &Mle),
            ("add-alpha", &AddAlpha::default()),
            ("interpolated", &Interpolated::default()),
            ("witten-bell", &WittenBell),
            ("absolute-discount", &AbsoluteDiscount::new()),
            ("katz", &Katz::new()),
            ("kneser-ney", &KneserNey::new()),
            ("downstream smoother", &Dirichlet(10.0)),
        ];
        let ngrams = counts.ngrams().iter().sum();
        for (name, smoother) in smoothers {
            self.time(&format!("estimate, {name} (n-gram)"), ngrams, || counts.estimate(smoother));
        }
        self.time("estimate, kneser-ney, f64 (n-gram)", ngrams, || {
            counts.estimate::<f64>(&KneserNey::new())
        });
        self.time("cut the vocabulary (n-gram)", ngrams, || counts.cut_vocabulary(2, None));

        for name in ["whitespace", "words", "characters", "bytes"] {
            self.time(&format!("count, tokenizer {name} (byte)"), text.len(), || {
                self.count(order, Tokenizer::named(name)?)
            });
        }
        let normalising = Tokenizer::default().lowercase(true).nfc(true);
        self.time("count, lower-case and NFC (byte)", text.len(), || {
            self.count(order, normalising.clone())
        });
        #[cfg(feature = "subword")]
        if self.0.wants("BPE") {
            let learn = || Tokenizer::default().train_bpe(&Vec::from_iter(text.lines()), 8000);
            self.time("learn a BPE (byte)", text.len(), learn);
            let bpe = learn()?;
            self.time("count, BPE (byte)", text.len(), || self.count(order, bpe.clone()));
        }
        self.time("count, str tokens (token)", tokens, || {
            add_all::<str, _>(order, text.lines().map(str::split_ascii_whitespace))
        });
        self.time("count, char tokens (token)", text.chars().count(), || {
            add_all::<char, _>(order, text.lines().map(str::chars))
        });
        self.time("count, u8 tokens (token)", text.len(), || {
            add_all::<u8, _>(order, text.lines().map(str::bytes))
        });
        let ids = counts.vocabulary().encode_all(&self.0.train)?;
        self.time("count, u32 tokens (token)", tokens, || {
            add_all::<u32, _>(order, ids.split(|&id| id == BOS))
        });
        Ok(())
    }

    fn dense(&self, text: &str) -> Result<()> {
        let count = || {
            let mut counter = DenseCounter::new(3, Vocabulary::<u8>::closed(0..=255)?)?;
            text.lines().try_for_each(|line| counter.add(line.bytes()))?;
            counter.finish()
        };
        self.time("dense count, bytes, order 3 (token)", text.len(), count);
        let sparse: Model<u8> = count()?.estimate(&WittenBell)?;
        self.time("dense tabulate (cell)", 258usize.pow(3), || DenseModel::new(&sparse));
        let ids: Vec<Id> = text
            .lines()
            .flat_map(|line| sparse.vocabulary().encode(line.bytes()))
            .take(1 << 22)
            .collect();
        self.batch("dense score (token)", &DenseModel::new(&sparse)?, &ids);
        self.batch("sparse score of the dense model (token)", &sparse, &ids);
        Ok(())
    }

    fn batch<T: Token + ?Sized, F: Float>(
        &self,
        name: &str,
        model: &impl LanguageModel<T, F>,
        ids: &[Id],
    ) {
        self.time(name, ids.len(), || {
            let mut scores = Vec::new();
            ids.chunks(1 << 14).for_each(|ids| model.score_batch(ids, black_box(&mut scores)));
            Ok(())
        });
    }

    fn queries(&self, counts: &Counts) -> Result<()> {
        let estimate = counts.estimator().run::<f32>(&KneserNey::new())?;
        let model = estimate.pack(Layout::Fast)?;
        let ids = model.vocabulary().encode_all(&self.0.test)?;
        self.batch("query: batch (token)", &model, &ids);
        if self.0.wants("query: batch, f64") {
            self.batch(
                "query: batch, f64 (token)",
                &counts.estimate::<f64>(&KneserNey::new())?,
                &ids,
            );
        }
        let mut state = model.start();
        let mut steps = Vec::new();
        for &id in &ids {
            steps.push((state, id));
            state = model.step(&state, id).1;
        }
        self.time("query: step (token)", ids.len(), || {
            Ok(ids.iter().fold(model.start(), |state, &id| black_box(model.step(&state, id)).1))
        });
        self.time("query: beam of 64 (token)", ids.len(), || {
            let mut results = Vec::new();
            steps.chunks(64).for_each(|beam| model.step_many(beam, black_box(&mut results)));
            Ok(())
        });
        self.time("query: metrics of text (token)", ids.len(), || {
            Metrics::of_text(&model, &self.0.test)
        });

        // The first run sorts the large rows that it meets, and later ones find them sorted.
        let states = &steps[..steps.len().min(20_000)];
        let predict =
            || Ok(states.iter().map(|(state, _)| model.top_k(state, 10)).map(black_box).count());
        if self.0.wants("query: top 10") {
            let first = seconds(predict);
            println!(
                "| query: top 10, first run (call) | {first:.3} | {:.1} |",
                first * 1e9 / states.len() as f64
            );
        }
        self.time("query: top 10 (call)", states.len(), predict);
        self.time("query: complete two letters (call)", states.len(), || {
            let typed = |id| model.vocabulary().spell(id).chars().take(2).collect::<String>();
            Ok(states
                .iter()
                .map(|(state, id)| model.complete(state, &typed(*id), 10))
                .map(black_box)
                .count())
        });
        for (name, temperature, k, p) in [
            ("plain", 1.0, None, 1.0),
            ("temperature 0.7", 0.7, None, 1.0),
            ("temperature 1.5", 1.5, None, 1.0),
            ("top-p 0.9", 1.0, None, 0.9),
            ("top-k 40", 1.0, Some(40), 1.0),
        ] {
            const DRAWS: usize = 500_000;
            self.time(&format!("sample, {name} (token)"), DRAWS, || {
                let sampler = Sampler::new(&model, 1).temperature(temperature)?.top_p(p)?;
                let mut sampler = k.into_iter().try_fold(sampler, Sampler::top_k)?;
                (0..DRAWS).try_fold(model.start(), |state, _| {
                    sampler
                        .next(&state)
                        .map(|id| if id == EOS { model.start() } else { model.step(&state, id).1 })
                })
            });
        }

        let ngrams: usize = model.ngrams().iter().sum();
        let sink = || Output::to_writer("nowhere", std::io::sink());
        self.time("write ARPA from a model (n-gram)", ngrams, || model.write_arpa(sink()));
        self.time("pack compactly (n-gram)", ngrams, || estimate.pack(Layout::Compact));
        self.time("prune to a tenth (n-gram)", ngrams, || {
            model.prune(Prune::Keep(model.ngrams()[0] + ngrams / 10))
        });
        let mut counter = SparseCounter::new(3)?;
        counter.read(&self.0.test)?;
        let other = counter.finish()?.estimate(&KneserNey::new())?;
        self.time("mix (n-gram)", ngrams, || Model::mix(&[&model, &other], &[0.5, 0.5]));
        self.batch("exact mixture (token)", &Mixture::of(&model).and(&other)?, &ids);
        self.time("filter (token)", ids.len(), || {
            Filter::new(None, Some(100.0))?.run(&model, &self.0.test, sink())
        });
        self.time("fit interpolation weights (token)", ids.len(), || {
            Interpolated::fit(counts, self.0.order, &ids)
        });
        Ok(())
    }
}

fn add_all<T: Token + ?Sized, D: IntoIterator<Item: std::borrow::Borrow<T>>>(
    order: usize,
    mut documents: impl Iterator<Item = D>,
) -> Result<Counts<T>> {
    let mut counter = SparseCounter::new(order)?;
    documents.try_for_each(|document| counter.add(document))?;
    counter.finish()
}

fn main() -> Result<()> {
    let bench = Bench(Options::parse());
    let text = Input::from(&bench.0.train).documents()?.join("\n");
    let counts = bench.count(bench.0.order, Tokenizer::default())?;
    println!("| Job (unit) | Seconds | ns per unit |\n|---|---|---|");
    bench.training(&counts, &text)?;
    bench.dense(&text)?;
    bench.queries(&counts)
}
