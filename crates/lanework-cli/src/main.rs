//! The `lanework` command.

mod cache;
mod devices;
mod inspect;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use serde_json::{Value, json};

/// The version of the JSON output. Fields may be added without raising it.
const JSON_VERSION: u32 = 1;

/// Lists devices, inspects kernels and looks after the compile cache.
#[derive(Parser)]
#[command(name = "lanework", version)]
struct CommandLine {
    /// Print one JSON object, errors included
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// List the devices, and say why a back end has none
    Devices,
    /// Show what the kernels in a file need, or their code
    Inspect(inspect::InspectRequest),
    /// Show or clear the compile cache
    Cache {
        #[arg(value_enum, default_value = "show")]
        action: cache::CacheAction,
    },
}

/// One answer, for people and for programs. It is a failure if it has an `error` field.
struct Answer {
    text: String,
    json: Value,
}

fn main() -> ExitCode {
    let arguments = CommandLine::parse();
    let answer = match &arguments.command {
        Verb::Devices => devices::list(),
        Verb::Inspect(request) => request.answer(),
        Verb::Cache { action } => action.apply(),
    };
    let Answer { text, mut json } = answer.unwrap_or_else(|error| Answer {
        text: String::new(),
        json: json!({ "error": format!("{error:#}") }),
    });
    let code = json["error"].as_str().map_or(ExitCode::SUCCESS, |error| {
        eprintln!("lanework: {error}");
        ExitCode::FAILURE
    });
    json["version"] = JSON_VERSION.into();
    let output = if arguments.json { format!("{json:#}\n") } else { text };
    match std::io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("lanework: cannot write the answer: {error}");
            ExitCode::FAILURE
        }
        _ => code,
    }
}
