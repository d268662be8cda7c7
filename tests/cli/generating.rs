//! `sample` and `predict`.

use crate::common::{assert_all_near, assert_mentions};
use crate::shell::{Shell, column, rows};

fn three_lines() -> Shell {
    let shell = Shell::new();
    shell.pipe(
        "the cat sat\nthe cat ran\nthe dog sat",
        "train - --order 2 --smoother mle -o mle.tg",
    );
    shell
}

#[test]
fn one_seed_gives_the_same_lines_after_the_prompt() {
    let shell = Shell::with_model();
    let sample = |seed| {
        shell.run(&format!("sample model.tg --lines 4 --prompt 'the river' --seed {seed}")).out
    };
    assert_eq!(sample(1), sample(1));
    assert_ne!(sample(1), sample(2));
    assert_eq!(sample(1).lines().filter(|line| line.starts_with("the river")).count(), 4);
}

#[test]
fn the_narrowest_settings_all_give_the_greedy_line() {
    let shell = three_lines();
    for option in ["--greedy", "--top-k 1", "--top-p 0.01", "--temperature 0.001"] {
        let printed = shell.run(&format!("sample mle.tg --lines 9 --max-tokens 2 {option}"));
        assert_eq!(printed.out, "the cat\n".repeat(9));
    }
}

#[test]
fn unk_is_drawn_unless_excluded() {
    let shell = Shell::new();
    shell.run("train train.txt --max-vocab 50 -o model.tg");
    assert!(shell.run("sample model.tg").out.contains("<unk>"));
    assert!(!shell.run("sample model.tg --no-unk").out.contains("<unk>"));
}

#[test]
fn predict_lists_tokens_with_their_probabilities() {
    let shell = three_lines();
    let printed = shell.run("predict mle.tg the --top 5").out;
    assert_eq!(Vec::from_iter(rows(&printed).iter().map(|row| row[0])), ["cat", "dog"]);
    assert_all_near(&column(&printed, 1), &[2.0 / 3.0, 1.0 / 3.0], 1e-6);
    assert_all_near(&column(&printed, 2), &[2.0 / 3.0, 1.0 / 3.0].map(f64::log10), 1e-6);
    assert_eq!(rows(&shell.run("predict mle.tg 'the d' --complete").out), rows(&printed)[1..]);
}

#[test]
fn each_prefix_from_standard_input_gets_an_answer_even_if_undefined() {
    let printed = three_lines().pipe("dog\nwalrus\n\n", "predict mle.tg");
    assert_eq!(printed.out, "sat\t1.0\t0.0\n\n\nthe\t1.0\t0.0\n\n");
    assert_mentions(&printed.err, &["no distribution"]);
}

#[test]
fn an_undefined_prompt_or_prefix_is_an_error() {
    three_lines().assert_fails("sample mle.tg --prompt walrus", &["no distribution"]);
    three_lines().assert_fails("predict mle.tg walrus", &["no distribution"]);
}

#[test]
#[cfg(feature = "subword")]
fn byte_level_subwords_are_shown_as_text() {
    let shell = Shell::new();
    shell.write("ru.txt", "может быть так\nможет быть иначе\n".repeat(5));
    shell.run("train ru.txt --tokenizer bpe --bpe-size 300 -o ru.tg");
    assert!(shell.run("predict ru.tg может --top 1").out.starts_with("␠быть\t"));
    let scored = shell.pipe("может быть €", "score ru.tg --tokens").out;
    assert!(scored.contains("\t␠быть -") && scored.contains("\t<0xE2> -"), "{scored}");
}
