//! Weakens one operation of a kernel, so that tests can show that the checker would notice.

use crate::program::{Atomic, Op, Request};
use crate::{Order, Scope, Site};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

/// What an operation can lose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It no longer acquires.
    Acquire,
    /// It no longer releases.
    Release,
    /// `fence.sc` becomes `fence.acq_rel`.
    SeqCst,
    /// It has block scope.
    Scope,
    /// The barrier still gathers its threads, but orders no memory.
    Barrier,
    /// It no longer waits for copies.
    Copies,
    /// The proxy fence does nothing.
    Proxy,
    /// The barrier is told to expect four bytes too many.
    MoreBytes,
    /// Or four too few.
    FewerBytes,
    /// It no longer waits for the launch before.
    Previous,
}

/// One strength of the operation at one site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Weakening {
    /// The line that calls the operation.
    pub site: Site,
    /// What it loses.
    pub strength: Strength,
}

/// Collects every weakening that the launches given it could have had.
#[derive(Clone, Debug, Default)]
pub struct Survey(Arc<Mutex<BTreeSet<Weakening>>>);

impl Survey {
    /// What it has met so far.
    pub fn met(&self) -> BTreeSet<Weakening> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Mutation {
    pub survey: Option<Survey>,
    pub weakening: Option<Weakening>,
}

impl Mutation {
    pub fn keeps(&self, request: &Request, strength: Strength) -> bool {
        let Some(site) = request.call.site() else { return true };
        let this = Weakening { site, strength };
        if let Some(Survey(met)) = &self.survey {
            met.lock().unwrap_or_else(PoisonError::into_inner).insert(this);
        }
        self.weakening != Some(this)
    }

    /// The order and scope that an atomic operation or fence is left with.
    #[inline]
    pub fn apply(&self, request: &Request, order: Order, scope: Scope) -> (Order, Scope) {
        if self.survey.is_none() && self.weakening.is_none() {
            return (order, scope);
        }
        let (reads, writes) = match request.op {
            Op::Atomic { action: Atomic::Load | Atomic::Poll(_) | Atomic::Wait(_), .. } => {
                (true, false)
            }
            Op::Atomic { action: Atomic::Store(_), .. } => (false, true),
            _ => (true, true),
        };
        let keeps = |strength| self.keeps(request, strength);
        let acquires =
            reads && !matches!(order, Order::Relaxed | Order::Release) && keeps(Strength::Acquire);
        let releases =
            writes && !matches!(order, Order::Relaxed | Order::Acquire) && keeps(Strength::Release);
        let order = match (acquires, releases) {
            (true, true) if order == Order::SeqCst && keeps(Strength::SeqCst) => order,
            (true, true) => Order::AcqRel,
            (true, false) => Order::Acquire,
            (false, true) => Order::Release,
            (false, false) => Order::Relaxed,
        };
        (order, if scope != Scope::Block && keeps(Strength::Scope) { scope } else { Scope::Block })
    }
}
