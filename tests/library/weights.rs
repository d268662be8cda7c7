//! Documents, lines and files that count for more or less than one.

use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_near, babble};
use crate::support::{Method, assert_refused, count, from_bytes, head, listing, written};

fn weighted(documents: &[(&str, f64)], order: usize) -> Counts {
    let mut counter = SparseCounter::new(order).unwrap();
    for (text, weight) in documents {
        counter.add_weighted(text.split(' '), *weight).unwrap();
    }
    counter.finish().unwrap()
}

fn read(inputs: impl IntoIterator<Item = Input>, workspace: Workspace) -> Result<Counts> {
    let mut counter = SparseCounter::new(3)?.workspace(workspace);
    inputs.into_iter().try_for_each(|input| counter.read(input))?;
    counter.finish()
}

fn shard(counts: &Counts) -> Vec<u8> {
    written(|output| counts.save(output))
}

#[test]
fn a_whole_weight_equals_repeating_the_document() {
    let weights = [1.0, 3.0, 0.0, 2.0].into_iter().cycle();
    let documents = Vec::from_iter(SAMPLE.lines().zip(weights).take(200));
    let repeat = |&(text, weight): &(&str, f64)| format!("{text}\n").repeat(weight as usize);
    let repeated = count(&String::from_iter(documents.iter().map(repeat)), 4);
    assert!(shard(&weighted(&documents, 4)) == shard(&repeated));
}

#[test]
fn fractions_follow_each_formula_or_are_refused_by_name() {
    let counts = weighted(&[("a b", 0.5), ("a c", 0.25), ("a b", 1.0)], 2);
    let [a, b] = ["a", "b"].map(|word| counts.vocabulary().id(word));
    assert_eq!((counts.weight(&[a, b]).as_f64(), counts.count(&[a])), (1.5, 2));
    // There are 5.25 tokens of 4 kinds, and 5 outcomes. "a" has 2 successors and a total of 1.75.
    for method in Method::ALL {
        let expected = match method {
            Method::Mle => 1.5 / 1.75,
            Method::AddAlpha => (1.5 + 1.0) / (1.75 + 5.0),
            Method::Interpolated => 0.5 * 1.5 / 1.75 + 0.5 * (0.5 * 1.5 / 5.25 + 0.5 / 5.0),
            Method::WittenBell => (1.5 + 2.0 * (1.5 + 4.0 / 5.0) / (5.25 + 4.0)) / (1.75 + 2.0),
            _ => {
                let smoother = method.smoother::<str, f32>();
                assert_refused(counts.estimate(&smoother), &[&smoother.name(), "whole counts"]);
                continue;
            }
        };
        let model: Model<str, f64> = method.model(&counts);
        assert_near(model.prob(["a"], "b").unwrap(), expected, 1e-12);
        laws::check_model(&model, &[BOS, a, b, EOS]).unwrap();
    }
}

#[test]
fn the_dense_counter_takes_the_same_weights_in_either_precision() {
    let vocabulary = Vocabulary::<str>::open(["a", "b", "c"]).unwrap();
    let mut dense = DenseCounter::new(3, vocabulary).unwrap();
    let documents = [("a b a", 2.0), ("a b c", 0.7), ("a b", 0.7), ("c", 0.0)];
    for (text, weight) in documents {
        dense.add_weighted(text.split(' '), weight as f32).unwrap();
    }
    assert_eq!(dense.table()[[BOS as usize, 3, 4]], 3);
    assert!(shard(&dense.finish().unwrap()) == shard(&weighted(&documents, 3)));
}

#[test]
fn a_bad_weight_leaves_the_counts_and_the_vocabulary_as_they_were() {
    let mut counter = SparseCounter::new(2).unwrap();
    counter.add_text("a b").unwrap();
    for weight in [-1.0, f64::NAN, f64::INFINITY, 1e-9, 1e30] {
        assert_refused(counter.add_weighted(["new"], weight), &["weight"]);
    }
    assert_refused(counter.add_weighted(["new"], 1e19), &["overflows"]);
    assert_refused(counter.add_weighted(["new"], 1e13 + 0.5), &["overflows"]);
    assert!(shard(&counter.finish().unwrap()) == shard(&count("a b", 2)));
}

#[test]
fn weights_on_lines_and_files_do_not_depend_on_the_memory_budget() {
    let text = babble(1, 30_000, 500);
    let weights = || [1.0, 2.0, 0.125, 7.0].into_iter().cycle();
    let lines = text.lines().zip(weights()).map(|(line, weight)| format!("{line}\t{weight}\n"));
    let log = String::from_iter(lines);
    let long_line = babble(2, 30_000, 50).replace('\n', "");
    let inputs = || {
        [
            Input::from_text(SAMPLE),
            Input::from_text(&long_line).weight(3),
            Input::from_text(&log).line_weights(LineWeights::Last).weight(2),
            Input::from_text(SAMPLE),
        ]
    };
    let tight = Workspace::with_memory(1 << 20).unwrap();
    let spilled = read(inputs(), tight.clone()).unwrap();
    assert!(tight.peak_temp_bytes() > 0);

    let mut documents = Vec::from_iter(SAMPLE.lines().map(|line| (line, 2.0)));
    documents.push((long_line.trim(), 3.0));
    documents.extend(text.lines().map(str::trim).zip(weights().map(|weight| 2.0 * weight)));
    assert!(shard(&spilled) == shard(&weighted(&documents, 3)));
    assert!(shard(&spilled) == shard(&read(inputs(), Workspace::default()).unwrap()));
}

#[test]
fn a_line_has_its_weight_first_last_or_in_a_member() {
    let expected = listing(&weighted(&[("rain 2024", 3.0), ("7 days", 0.5)], 3));
    let records = "{\"q\": \"rain 2024\", \"n\": 3}\n{\"q\": \"7 days\", \"n\": \"0.5\"}";
    for input in [
        from_bytes("\u{feff}rain 2024\t3\r\n\r\n7 days 5e-1 \r\n").line_weights(LineWeights::Last),
        from_bytes("      3 rain 2024\n0.5\t7 days\n  9 \n").line_weights(LineWeights::First),
        from_bytes(records).field("q").line_weights(LineWeights::Field("n".into())),
    ] {
        assert_eq!(listing(&read([input], Workspace::default()).unwrap()), expected);
    }
}

#[test]
fn a_line_without_a_good_weight_is_refused_with_its_number() {
    for (line, cause) in [("a b", "'b' is not a number"), ("a\t-2", "-2"), ("a\tNaN", "NaN")] {
        let input = from_bytes(format!("a\t1\n{line}")).line_weights(LineWeights::Last);
        assert_refused(read([input], Workspace::default()), &["line 2", cause]);
    }
    assert_refused(Input::from_text("a").weight(2).documents(), &["only counting"]);
}

#[test]
fn a_shard_keeps_its_fractions_and_takes_a_weight() {
    let folder = Folder::new();
    let text = head(SAMPLE, 50);
    let at = |weight| weighted(&Vec::from_iter(text.lines().map(|line| (line, weight))), 3);
    let whole = folder.write("whole", shard(&at(1.0)));
    let half = folder.write("half", shard(&at(0.5)));
    let tenth = Weight::new(0.1).unwrap();

    let sum = read(
        [Input::from(whole).weight(tenth), Input::from(&half).weight(3)],
        Workspace::default(),
    );
    assert!(shard(&sum.unwrap()) == shard(&at(1.6)));
    assert_refused(
        read([Input::from(half).weight(tenth)], Workspace::default()),
        &["whole weight"],
    );
}

#[test]
fn fitting_reads_fractions_at_their_size() {
    let text = head(SAMPLE, 300);
    let halves = Vec::from_iter(text.lines().flat_map(|line| [(line, 0.5); 2]));
    let alpha = |counts: &Counts| {
        let held_out = counts.vocabulary().encode_all(Input::from_text(SAMPLE)).unwrap();
        AddAlpha::fit(counts, 2, &held_out).unwrap().alpha()
    };
    assert_near(alpha(&weighted(&halves, 2)), alpha(&count(&text, 2)), 1e-9);
}
