//! An output replaces only its own kind of file.

use tallygram::*;

use crate::common::{Folder, Format, compress};
use crate::support::{assert_refused, count, train, written};

const TEXT: &str = "the cat sat\nthe dog ran\n";

type Write = fn(Output<'_>) -> Result<()>;

const WRITERS: [(&str, Write); 6] = [
    ("a model", |output| train(TEXT, 2).save(output)),
    ("a model", |output| train(TEXT, 2).write_arpa(output)),
    ("a file of counts", |output| count(TEXT, 2).save(output)),
    ("a file of counts", |output| count(TEXT, 2).write_text(output)),
    ("a plot", |output| output.write_text("<svg></svg>")),
    ("a text", |output| {
        Filter::default().run(&train(TEXT, 2), Input::from_text(TEXT), output).map(drop)
    }),
];

#[test]
fn each_kind_replaces_its_own_or_an_empty_file_and_any_other_only_by_force() {
    let folder = Folder::new();
    let mut files = Vec::from(WRITERS.map(|(kind, write)| (kind, written(write))));
    files.extend([
        ("a model", compress(Format::Gzip, written(WRITERS[1].1))),
        ("a text", compress(Format::Zstd, TEXT)),
        ("a text", b"caf\xe9\t12\nth\xe9\t7\n".into()),
        ("a file of another kind", b"PK\x03\x04\0\0".into()),
        ("", Vec::new()),
    ]);
    for (new, write) in WRITERS {
        for (old, bytes) in &files {
            let path = folder.write("out", bytes);
            if !old.is_empty() && *old != new {
                assert_refused(write((&path).into()), &[&format!("it is {old}"), "--force"]);
                assert!(folder.read("out") == *bytes);
            }
            write(Output::from(&path).force(!old.is_empty() && *old != new)).unwrap();
            assert!(folder.read("out") == written(write));
        }
    }
}

#[test]
fn a_read_only_file_needs_force() {
    let folder = Folder::new();
    for (_, write) in WRITERS {
        let path = folder.write("out", "");
        let mut permissions = path.metadata().unwrap().permissions();
        permissions.set_readonly(true);
        std::fs::set_permissions(&path, permissions).unwrap();
        assert_refused(write((&path).into()), &["read-only", "--force"]);
        write(Output::from(&path).force(true)).unwrap();
        std::fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_filter_never_replaces_its_input() {
    let folder = Folder::new();
    let path = folder.write("corpus", TEXT);
    std::fs::hard_link(&path, folder.path("link")).unwrap();
    let opened = Input::from_reader(&path, std::fs::File::open(&path).unwrap());
    for input in [Input::from(&path), folder.path("link").into(), opened] {
        let done = Filter::default().run(&train(TEXT, 2), input, Output::from(&path).force(true));
        assert_refused(done, &["both an input and the output"]);
    }
}

#[test]
#[cfg(unix)]
fn a_dangling_link_stays_a_link_and_its_target_is_made() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    symlink("second", folder.path("first")).unwrap();
    symlink("model", folder.path("second")).unwrap();
    train(TEXT, 2).save(folder.path("first")).unwrap();
    assert!(folder.path("first").is_symlink() && folder.path("second").is_symlink());
    assert_eq!(folder.path("model").metadata().unwrap().permissions().mode() & 0o111, 0);

    symlink("loop", folder.path("loop")).unwrap();
    assert_refused(train(TEXT, 2).save(folder.path("loop")), &["loop"]);
}
