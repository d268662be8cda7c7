//! The `tallygram` program, run as a user runs it. Each module is one topic.

#[path = "../common/mod.rs"]
mod common;
mod shell;

mod bad_input;
mod comparing;
mod converting;
#[cfg(target_os = "linux")]
mod failures;
mod generating;
mod help;
mod inspecting;
#[cfg(unix)]
mod manual;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
mod overwriting;
mod pipes;
mod real_files;
mod reshaping;
mod scoring;
mod training;
mod weighting;
