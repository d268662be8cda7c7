//! Files that are not one document a line are refused by name, and prose never is.

use tallygram::*;

use crate::common::SAMPLE;
use crate::support::{assert_refused, count_input, train};

fn named(name: &str, text: &str) -> Input {
    Input::from_reader(name, std::io::Cursor::new(text.to_owned()))
}

/// The first lines of the sample without their commas, each rewritten given its number.
fn each_line(rewrite: impl Fn(usize, &str) -> String) -> String {
    let lines = SAMPLE.lines().take(300).enumerate();
    lines.map(|(number, line)| rewrite(number, &line.replace(',', "")) + "\n").collect()
}

const CHINESE: &str = "今天的河水很高。\n火车又晚点了。\n面包师天亮前开门。\n";

#[test]
fn records_tables_and_counts_are_refused_unless_meant() {
    let model = train(SAMPLE, 2);
    for (name, text, cause) in [
        ("-", each_line(|n, line| format!(r#"{{"id": {n}, "text": "{line}"}}"#)), "--field"),
        ("a.json", "[\n  {\n    \"text\": \"a b\"\n  }\n]\n".to_owned(), "one JSON document"),
        ("-", each_line(|n, line| format!("{n},{line}")), "a table"),
        ("-", each_line(|n, line| format!("{n}\t{line}")), "a table"),
        ("-", format!("who;text\n{}", each_line(|_, line| format!("ann;{line}"))), "a table"),
        ("a.tsv.gz", each_line(|_, line| format!("{line}\t{line}")), "a table"),
        ("a.csv", each_line(|_, line| format!("x,\"{line},\n{line}\"")), "a table"),
        ("a.csv", "text\n\"well , no\"\nyes indeed\n".to_owned(), "a table"),
        ("-", each_line(|n, line| format!("{line}\t{n}")), "it holds counts"),
        ("-", "<s> 2\n<s> a 2\na 2\n</s> 2\n".to_owned(), "--from-text-counts"),
        ("-", "Cargo.toml\nexamples/sample.txt\nmisspelt.txt\n".to_owned(), "names of files"),
    ] {
        assert_refused(count_input(named(name, &text), 2), &[name, cause, "--plain-text"]);
        assert_refused(Metrics::of_text(&model, named(name, &text)), &[cause]);
        let counts = count_input(named(name, &text).plain_text(), 2).unwrap();
        assert_eq!(counts.documents(), text.lines().count() as u64);
    }
}

#[test]
fn text_without_spaces_needs_a_tokenizer_that_can_cut_it() {
    for text in
        [CHINESE, "川の水が高いです。\n電車は遅れています。", "我爱你\n你好吗", "วันนี้น้ำในแม่น้ำสูงมาก"]
    {
        assert_refused(count_input(named("zh", text), 2), &["zh", "--tokenizer characters"]);
        let mut counter = SparseCounter::<str>::new(2).unwrap().tokenizer(Tokenizer::characters());
        counter.read(named("zh", text)).unwrap();
    }
    // A web page in another language is something to score, not a mistake.
    assert_eq!(Metrics::of_text(&train(SAMPLE, 2), named("zh", CHINESE)).unwrap().oov(), 3);
}

#[test]
fn prose_with_tabs_commas_braces_or_numbers_is_prose() {
    for (name, text) in [
        ("-", each_line(|_, line| line.replacen(' ', ", ", 1))),
        ("-", each_line(|n, line| format!("{n}, {line}"))),
        ("-", each_line(|_, line| line.replacen(' ', "\t", 1))),
        ("-", each_line(|_, line| line.replace(' ', "\t"))),
        ("-", each_line(|_, line| format!("{{{line}}}"))),
        ("-", each_line(|_, line| format!("\"{line}\""))),
        ("-", each_line(|n, line| format!("{line} {n}"))),
        ("-", each_line(|n, _| format!("{n} {n} 7"))),
        ("a.csv", each_line(|_, line| line.to_owned())),
        ("-", "今天 的 河水 很 高 。\n火车 又 晚点 了 。\n".to_owned()),
        ("-", format!("{CHINESE}{SAMPLE}")),
        ("-", "notes.txt\nthe.end\n".to_owned()),
    ] {
        let counts = count_input(named(name, &text), 2).unwrap();
        assert_eq!(counts.documents(), text.lines().count() as u64);
    }
}
