//! The working tree as a git repository, for tests that install Lanework from a URL.

use anyhow::Result;

use crate::process::{Run, command, root, target};

/// Commits the working tree, as it stands, to a repository of its own, and gives that repository's URL.
pub fn git_url() -> Result<String> {
    // It is kept between runs, so that Cargo holds one clone.
    let repository = target().join("snapshot.git");
    let git = || {
        let mut git = command("git");
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", root()).env_remove("GIT_INDEX_FILE");
        for setting in ["user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false"] {
            git.args(["-c", setting]);
        }
        git
    };
    command("git").args(["init", "--quiet", "--bare"]).arg(&repository).run()?;
    git().args(["add", "--all"]).run()?;
    if !git().args(["diff", "--cached", "--quiet"]).works() {
        git().args(["commit", "--quiet", "--no-verify", "--message", "Snapshot"]).run()?;
    }
    Ok(format!("file://{}", repository.display()))
}
