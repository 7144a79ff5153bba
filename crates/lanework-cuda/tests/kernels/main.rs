//! Kernels built as IR, with their right results. Each is assembled by `ptxas` and run on a GPU.

mod case;
mod collective;
mod control;
mod device;
mod memory;
mod operators;
mod text;

macro_rules! suites {
    ($($module:ident::$cases:ident,)*) => {
        mod ptxas {$(
            #[test]
            #[ignore = "needs ptxas"]
            fn $cases() {
                crate::$module::$cases().iter().for_each(|case| _ = crate::case::assemble(&case.module));
            }
        )*}

        /// Shows, with no GPU, that the expected results are the IR's.
        mod cpu {$(
            #[test]
            fn $cases() {
                let device = lanework_cpu::open().unwrap();
                crate::$module::$cases().iter().for_each(|case| case.run(&*device));
            }
        )*}

        mod cuda {$(
            #[test]
            #[ignore = "needs a CUDA device"]
            fn $cases() {
                let device = lanework_cuda::open(0).unwrap();
                crate::$module::$cases().iter().for_each(|case| case.run(&*device));
            }
        )*}
    };
}

suites! {
    operators::every_operator,
    memory::random_accesses,
    memory::arguments_and_tables,
    memory::large_shared_memory,
    control::loops,
    control::calls,
    control::faults,
    control::prints,
    collective::shuffles_and_votes,
    collective::atomics,
}
