use std::f64::consts::TAU;

use lanework::Array;

use super::*;

fn output(device: &Device, sources: &[Source]) -> (String, Result<()>) {
    let mut out = Vec::new();
    let outcome = report(device, sources, None, &mut out);
    (String::from_utf8(out).unwrap(), outcome)
}

fn last_lengths(text: &str, count: usize) -> Vec<f32> {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len() - count..]
        .iter()
        .map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
        .collect()
}

fn known_lengths_are_found(device: &Device) {
    let cases = [([1, 256, 256], 3.0), ([1, 250, 301], 5.0), ([40, 40, 40], 2.5)];
    let (text, outcome) =
        output(device, &cases.map(|(shape, length)| Source::Made { shape, length, seed: 1 }));
    outcome.unwrap();
    for (found, (_, length)) in last_lengths(&text, 3).into_iter().zip(cases) {
        assert!((found / length - 1.0).abs() < 0.05, "{text}");
    }
}

#[test]
fn known_lengths_are_found_on_the_cpu() {
    known_lengths_are_found(&Device::cpu().unwrap());
}

#[test]
#[ignore = "needs a CUDA device"]
fn known_lengths_are_found_on_cuda() {
    known_lengths_are_found(&Device::cuda(0).unwrap());
}

/// Averaged over directions, a plane wave's correlation is Bessel's J₀(kr), which is 1/e at kr = 1.752.
#[test]
fn a_wave_in_a_file_gives_its_bessel_function_and_bad_files_do_not_stop_it() {
    let (device, folder) = (Device::cpu().unwrap(), tempfile::tempdir().unwrap());
    let save = |name: &str, value: fn(usize) -> f64| {
        let path = folder.path().join(name);
        Array::upload(&device, [100, 120], &Vec::from_iter((0..12_000).map(value)))
            .unwrap()
            .write_npy(&path)
            .unwrap();
        Source::File { path, periodic: false }
    };
    let (line, complex) = (folder.path().join("line"), folder.path().join("complex"));
    Array::<f32, 1>::zeros(&device, [9]).unwrap().write_npy(&line).unwrap();
    Array::<lanework::num_complex::Complex32, 2>::zeros(&device, [3, 3])
        .unwrap()
        .write_npy(&complex)
        .unwrap();
    let sources = [
        Source::File { path: line, periodic: false },
        Source::File { path: complex, periodic: false },
        save("constant", |_| 0.1),
        save("wave", |i| 1e9 + (TAU * (i / 120) as f64 / 25.0 + 0.8).sin()),
        save("holed", |i| if i == 7 { f64::NAN } else { i as f64 }),
        Source::File { path: folder.path().join("absent"), periodic: false },
    ];
    let (text, outcome) = output(&device, &sources);
    assert!((f64::from(last_lengths(&text, 1)[0]) * TAU / 25.0 / 1.752 - 1.0).abs() < 0.03, "{text}");
    let error = outcome.unwrap_err().to_string();
    assert!(
        ["is constant", "element 7 is NaN", "absent: ", "[9] has 1 axes, but a field", "c8', but a field"]
            .iter()
            .all(|cause| error.contains(cause)),
        "{error}"
    );
}

#[test]
fn the_svg_has_a_dot_for_each_shell_and_keeps_names_as_text() {
    let source = Source::Made { shape: [1, 64, 64], length: 3.0, seed: 1 };
    let analysis = source.analyse(&Device::cpu().unwrap()).unwrap();
    let (shells, label) = (analysis.direct.len(), format!("a&lt;b&gt;.npy: {:.2}", analysis.length));
    let svg = svg::draw(&[("a<b>.npy".into(), analysis)]).unwrap();
    assert!(svg.matches("<circle").count() == shells && svg.contains(&label), "{svg}");
}

#[test]
fn sizes_are_checked() {
    assert_eq!(parse_shape("4x5").unwrap(), [1, 4, 5]);
    assert!(
        ["7", "0x9", "2x2x2x2", "99999999x99999999", "ax2"].iter().all(|text| parse_shape(text).is_err())
    );
}
