//! Imports point one way.

use std::fs;
use std::path::{Path, PathBuf};

/// The modules of the crate, in the order in which `lib.rs` declares them.
fn layers() -> Vec<String> {
    let name = |line: &str| {
        let declared = line.trim_start_matches("pub ").strip_prefix("mod ")?;
        Some(declared.strip_suffix(';')?.to_owned())
    };
    fs::read_to_string("src/lib.rs").unwrap().lines().filter_map(name).collect()
}

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

#[test]
fn each_module_imports_only_from_those_before_it() {
    let layers = layers();
    assert!(layers.len() > 10);
    for (rank, layer) in layers.iter().enumerate() {
        for file in files(&Path::new("src").join(layer)) {
            let source = fs::read_to_string(&file).unwrap();
            let code = Vec::from_iter(source.lines().filter(|line| !line.trim().starts_with("//")));
            for later in &layers[rank + 1..] {
                let path = format!("crate::{later}::");
                assert!(!code.iter().any(|line| line.contains(&path)), "{file:?} uses {later}");
            }
        }
    }
}
