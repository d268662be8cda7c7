//! Weights on lines and on files.

use crate::shell::Shell;

#[test]
fn whole_weights_give_the_model_of_repeated_text_with_any_tokenizer() {
    let shell = Shell::new();
    let test = String::from_utf8(shell.read("test.txt")).unwrap();
    let each = |format: fn(&str) -> String| String::from_iter(test.lines().map(format));
    shell.write("last.tsv", each(|line| format!("{line}\t2\n")));
    shell.write("first.txt", each(|line| format!("      2 {line}\n")));
    shell.write("log.jsonl", each(|line| format!("{{\"q\": {line:?}, \"n\": 2}}\n")));
    let tokenizers = ["whitespace", "characters", "bpe --bpe-size 256"];
    for tokenizer in &tokenizers[..if cfg!(feature = "subword") { 3 } else { 2 }] {
        let arpa = |inputs| shell.run(&format!("train {inputs} --tokenizer {tokenizer} -o -")).out;
        let repeated = arpa("test.txt test.txt");
        assert!(arpa("test.txt --file-weights 2") == repeated);
        assert!(arpa("test.txt train.txt --file-weights 2,0") == repeated);
        assert!(arpa("--line-weights last.tsv") == repeated);
        assert!(arpa("first.txt --line-weights=first") == repeated);
        assert!(arpa("log.jsonl --field q --weight-field n") == repeated);
    }
}

#[test]
fn a_weight_on_a_file_draws_the_model_towards_it() {
    let shell = Shell::new();
    let perplexity = |weights| {
        shell.run(&format!(
            "train train.txt test.txt --file-weights {weights} --smoother witten-bell -o m.tg"
        ));
        shell.perplexity("m.tg")
    };
    assert!(perplexity("0.25,1") < perplexity("1,1") && perplexity("1,1") < perplexity("1,0.25"));
}

#[test]
fn bad_weights_are_refused() {
    let shell = Shell::new();
    shell.write("log", "cheap flights\t2.5\nhotels\t1\n");
    shell.write("files", "train.txt\t2\ntest.txt\t1\n");
    shell.write("sheet", "total\t2\nhotels\t1\nGrand Total\t3\n");
    for (options, parts) in [
        ("train.txt --file-weights 0.5", &["kneser-ney", "whole", "witten-bell"][..]),
        ("log --line-weights --smoother katz", &["katz", "whole"]),
        ("train.txt --file-weights -1", &["weight", "-1"]),
        ("train.txt --file-weights NaN", &["weight", "NaN"]),
        ("train.txt --file-weights 1,2", &["2 given for 1"]),
        ("train.txt --line-weights", &["train.txt, line 1", "not a number"]),
        ("sheet --line-weights", &["line 3", "total of the lines above"]),
        ("files --line-weights", &["names of files"]),
        ("log --line-weights --running-text", &["running text"]),
    ] {
        shell.assert_fails(&format!("train {options} -o m.tg"), parts);
    }
}
