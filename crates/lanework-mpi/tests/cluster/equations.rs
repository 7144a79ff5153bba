//! Ensembles of differential equations over ranks.

use lanework::Ode;
use lanework::prelude::*;

use crate::program;

#[test]
fn each_rank_gets_the_paths_that_one_process_would() {
    let program = program(|cluster| {
        let ode =
            Ode::new(|_: Val<f64>, [y]: [Val<f64>; 1], rate: Val<f64>| [rate * y * y]).times(&[0.25, 1.0]);
        // With two paths, a rank has none. A rate above 1 leads to a pole.
        for (count, failed) in [(2, 0), (11, 6)] {
            let rates = Vec::from_iter((0..count).map(|path| f64::from(path) * 0.45 - 1.0));
            let shared = cluster.solve(&ode, (0.0, 1.0), &[[1.0]], &rates)?;
            let alone = ode.solve(cluster.device(), (0.0, 1.0), &[[1.0]], &rates)?;
            assert_eq!(
                format!("{:?}", (&shared.paths, &shared.y)),
                format!("{:?}", (&alone.paths, &alone.y))
            );
            assert!((shared.series(0, 0)[1] - 0.5).abs() < 1e-5 && shared.failed() == failed, "{shared}");
        }
        Ok(())
    });
    program.on(3).succeeded(3);
}
