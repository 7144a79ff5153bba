use std::process::Command;

use lanework_ptx::guard::{Guarded, guard};
use lanework_ptx::read::parse;

use crate::{BY_HAND, NVCC, NVCC_DEBUG, SAMPLES, TRITON, module};

/// The bytes of each access, negative for a write.
fn sizes(guarded: &Guarded) -> Vec<i32> {
    guarded.accesses.iter().map(|access| access.bytes as i32 * if access.write { -1 } else { 1 }).collect()
}

fn reasons(text: &str, entry: &str) -> Vec<String> {
    guard(text, entry, 1).unwrap().unguarded.into_iter().map(|unguarded| unguarded.reason).collect()
}

#[test]
fn vectors_and_atomics_are_found_with_the_lines_that_the_user_wrote() {
    let guarded = guard(NVCC, "mixed", 2).unwrap();
    assert_eq!(sizes(&guarded), [16, -16, -4, -8]);
    let atomic = &guarded.accesses[2];
    assert_eq!(atomic.source, Some(("kernels.cu".into(), 31, 5)));
    assert!(NVCC.lines().nth(atomic.ptx_line as usize - 1).unwrap().contains("atom.global.add"));
}

#[test]
fn every_function_that_can_be_called_is_guarded() {
    let functions = |text, entry| {
        let mut names: Vec<_> =
            guard(text, entry, 2).unwrap().accesses.into_iter().map(|access| access.function).collect();
        names.sort();
        names.dedup();
        names
    };
    assert_eq!(functions(NVCC, "indirect"), ["_Z5fetchPKfi", "_Z5otherPKfi", "indirect"]);
    assert_eq!(functions(NVCC_DEBUG, "through_calls"), ["_Z5fetchPKfi", "through_calls"]);
}

#[test]
fn all_of_tritons_accesses_are_guarded() {
    let guarded = guard(TRITON, "product", 4).unwrap();
    assert_eq!((sizes(&guarded), guarded.unguarded), (vec![16, 16, 16, 16, 4, 4, -16, -16, -4], vec![]));
}

#[test]
fn unusual_forms_are_guarded() {
    assert_eq!(sizes(&guard(BY_HAND, "forms", 1).unwrap()), [2, 4, -4, 8, 4, 16]);
}

#[test]
fn what_is_not_guarded_is_named() {
    assert_eq!(
        reasons(NVCC, "mixed"),
        ["`call.uni` is not checked: the code of `vprintf` is not in this module"]
    );
    assert_eq!(
        reasons(NVCC, "textured"),
        ["`tex.1d.v4.f32.s32` is not checked: it goes through a texture or a surface"]
    );
    assert_eq!(
        reasons(BY_HAND, "forms"),
        ["`cp.async.bulk.global.shared::cta.bulk_group` is not checked: it is a bulk copy"]
    );
    assert_eq!(
        reasons(&module(".entry k { future.op [p]; }"), "k"),
        ["`future.op` is not checked: the guard does not know what it accesses"]
    );
}

#[test]
fn only_a_loop_that_may_wait_for_memory_reports_each_round() {
    let reports = |tested: &str| {
        let code = format!(
            ".entry k {{ again: ld.u32 x, [p]; add.u32 y, x, 1; setp.eq.u32 q, {tested}, 0; @q bra again; }}"
        );
        guard(&module(&code), "k", 1).unwrap().text.matches("membar.sys").count()
    };
    assert_eq!((reports("i"), reports("y")), (1, 2));
}

#[test]
fn a_result_is_cleared_ahead_of_its_load_unless_that_would_change_the_meaning() {
    let clearing = |load: &str| {
        let text = guard(&module(&format!(".entry k {{ .reg .b64 x, p; {load} }}")), "k", 1).unwrap().text;
        let (before, _) = text.split_once("mov.b64 x, 0;").unwrap();
        before.rsplit(';').next().unwrap().trim().to_owned()
    };
    let loads = ["ld.u64 x, [p];", "@!q ld.u64 x, [p];", "ld.u64 x, [x];", "atom.add.u64 x, [p], x;"];
    assert_eq!(loads.map(clearing), ["", "@!q", "@%lanework_fails", "@%lanework_fails"]);
}

fn every_guarded_entry() -> impl Iterator<Item = (&'static str, String, usize, Guarded)> {
    let entries = SAMPLES
        .into_iter()
        .flat_map(|text| parse(text).unwrap().entries.into_iter().map(move |entry| (text, entry.name)));
    entries.flat_map(|(text, name)| {
        [0, 3].map(|buffers| (text, name.clone(), buffers, guard(text, &name, buffers).unwrap()))
    })
}

#[test]
fn lines_and_parameters_stay_and_two_parameters_follow() {
    for (text, name, buffers, guarded) in every_guarded_entry() {
        assert_eq!(guarded.text.lines().count(), text.lines().count());
        let parameters = |text| {
            parse(text).unwrap().entries.into_iter().find(|entry| entry.name == name).unwrap().parameters
        };
        let (before, after) = (parameters(text), parameters(&guarded.text));
        assert!(after.starts_with(&before));
        let added: Vec<_> = after[before.len()..].iter().map(|parameter| parameter.size).collect();
        assert_eq!(added, if buffers == 0 { vec![56] } else { vec![48, 56] });
    }
}

#[test]
fn what_cannot_be_guarded_at_all_is_refused() {
    let error = |text: &str, buffers| guard(text, "bare", buffers).unwrap_err().problem;
    assert_eq!(error(NVCC, 1), "there is no entry `bare`");
    assert_eq!(error(&guard(BY_HAND, "bare", 1).unwrap().text, 1), "the entry is guarded already");
    assert_eq!(
        error(&BY_HAND.replace("size 64", "size 32"), 1),
        "only a module with `.address_size 64` can be guarded"
    );
    assert_eq!(error(BY_HAND, 2001), "there are 2001 buffers to guard, and the limit is 2000");
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_assembles_every_guarded_text() {
    let (ptxas, directory) = (std::env::var_os("LANEWORK_PTXAS").unwrap(), tempfile::tempdir().unwrap());
    for (_, name, buffers, guarded) in every_guarded_entry() {
        std::fs::write(directory.path().join("guarded.ptx"), guarded.text).unwrap();
        let arguments = ["-arch=sm_90", "--entry", &name, "guarded.ptx"];
        let output = Command::new(&ptxas).args(arguments).current_dir(&directory).output().unwrap();
        assert!(
            output.status.success(),
            "{name}, {buffers} buffers: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
