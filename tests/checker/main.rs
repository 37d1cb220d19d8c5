//! The checker, on kernels as users write them. Nothing here needs a GPU.

/// The path has `simulator` in it, so that a run on the GPU alone skips all of this.
#[path = "."]
mod simulator {
    mod backoff;
    mod cases;
    mod chains;
    mod closing;
    mod clusters;
    mod endings;
    mod exploring;
    mod fences;
    mod hardware;
    mod litmus;
    mod mutation;
    mod operations;
    mod overlap;
    mod primitives;
    mod reports;
    mod residency;
    mod scaling;
    mod stalls;
    mod streams;
    mod structures;
    mod support;
    mod warnings;
}
