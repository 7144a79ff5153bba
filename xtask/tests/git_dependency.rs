//! A new user's first steps: a crate outside the checkout depends on `lanework` by git URL, and runs saxpy.

use std::fs;
use std::path::Path;
use std::process::Command;

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Commits the working tree, as it stands, to a repository of its own.
fn snapshot(checkout: &Path, repository: &Path) {
    run(Command::new("git").args(["init", "--quiet", "--bare"]).arg(repository));
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(checkout).env("GIT_DIR", repository).env("GIT_WORK_TREE", checkout);
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]);
        git
    };
    run(git().args(["add", "--", "Cargo.toml", "crates", "docs", "xtask", "*.md"]));
    if !git().args(["diff", "--cached", "--quiet"]).status().unwrap().success() {
        run(git().args(["commit", "--quiet", "--no-verify", "--message", "Snapshot"]));
    }
}

#[test]
fn a_crate_that_depends_on_the_repository_runs_saxpy() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    // Both are kept between runs, so that Cargo holds one clone and builds the dependencies once.
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (repository, target) = (kept.join("lanework.git"), kept.join("first-program"));
    snapshot(checkout, &repository);

    let user = tempfile::tempdir().unwrap();
    let url = format!("file://{}", repository.display());
    let manifest = format!(
        "[package]\nname = \"first-program\"\nedition = \"2024\"\n\n[dependencies]\nlanework = {{ git = {url:?} }}\n"
    );
    fs::write(user.path().join("Cargo.toml"), manifest).unwrap();
    fs::create_dir(user.path().join("src")).unwrap();
    fs::copy(checkout.join("crates/lanework/examples/saxpy.rs"), user.path().join("src/main.rs")).unwrap();

    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet"]).current_dir(user.path()).env("CARGO_TARGET_DIR", target);
    assert_eq!(run(&mut cargo), "[6.0, 9.0, 12.0]\n");
}
