//! The kernels that the build script chooses.
//!
//! In `pairs_N`, each arm of a `match` holds two steps side by side, as a user writes them. `switched`
//! has each step once, and so runs any pair for no more compiling, but with a call between the two.
//! `clustered_N` is as `pairs_N`, with a cluster, and in place of those in the image for sm_90.

use core::cell::RefCell;

use warpsync_kernels::scope::{Block, Cluster, Device};
use warpsync_kernels::*;

use crate::frame::{Frame, GlobalRoom, PLACES, Plan, Shape, SharedRoom};
use crate::step::{Description, Step};
use crate::steps::{self, SCRATCH};

macro_rules! framed {
    ($name:ident $(in $blocks:literal as $team:ident)?, |$frame:ident| $body:expr) => {
        /// Takes the steps of the plan.
        #[kernel(max_threads = 64 $(, cluster = $blocks)?)]
        pub fn $name(
            plan: Plan,
            global: Global<GlobalRoom>,
            numbers: Global<u32>,
            results: Global<u32>,
            #[shared(PLACES)] shared: Shared<SharedRoom>,
            #[shared(SCRATCH)] scratch: Shared<u32>,
            barriers: [NamedBarrier; PLACES],
            grid: SyncGrid,
            $($team: ClusterTeam<64>,)?
        ) {
            let teams = [$(RefCell::new($team))?];
            let (slot, slots) = (grid.rank() as u32, grid.size() as u32);
            let frame = Frame {
                plan,
                global,
                shared,
                numbers,
                results,
                scratch,
                barriers,
                grid,
                cluster: teams.first(),
                slot,
                slots,
            };
            let $frame = frame.checked();
            $body
        }
    };
}

macro_rules! adjacent {
    ($name:ident $(in $blocks:literal)?: $($arm:literal $a:ident<$in_a:ty> $b:ident<$in_b:ty> $shape:ident;)*) => {
        framed!($name $(in $blocks as team)?, |frame| match frame.plan.pair {
            $($arm => frame.pair::<steps::$a<$in_a>, steps::$b<$in_b>>(Shape::$shape),)*
            _ => {}
        });

        /// What the kernel of this name holds.
        pub mod $name {
            use super::*;

            /// The pair in each arm.
            pub const ARMS: &[([Description; 2], Shape)] = &[$((
                [steps::$a::<$in_a>::DESCRIPTION, steps::$b::<$in_b>::DESCRIPTION],
                Shape::$shape,
            )),*];
        }
    };
}

macro_rules! switched {
    ($($arm:literal $step:ident<$memory:ty>;)*) => {
        fn prepare<const IS_SHARED: bool>(frame: Frame) {
            for place in 0..2 * frame.plan.rounds as usize {
                match frame.step_at(place) {
                    $(($arm, skip) => frame.prepare::<steps::$step<$memory>, IS_SHARED>(place, skip),)*
                    _ => {}
                }
            }
        }

        framed!(prepare_global, |frame| prepare::<false>(frame));

        #[cfg(not(hopper))]
        framed!(switched, |frame| {
            prepare::<true>(frame);
            for place in 0..2 * frame.plan.rounds as usize {
                let (arm, skip) = frame.step_at(place);
                let result = match arm {
                    _ if !frame.takes_part(skip) => 0,
                    $($arm => frame.run_apart::<steps::$step<$memory>>(place, skip),)*
                    _ => 0,
                };
                frame.report(place, result);
            }
        });

        /// The step in each arm of [`switched`]: every step, in each memory that it fits.
        pub const SWITCHED: &[Description] = &[$(steps::$step::<$memory>::DESCRIPTION),*];
    };
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
