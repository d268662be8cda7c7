//! The `tallygram` program.

fn main() -> std::process::ExitCode {
    tallygram::cli::run(std::env::args_os()).into()
}
