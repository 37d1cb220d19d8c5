//! The compact record of one operation, and the numbering of source lines that keeps it compact.

use super::clock::{ThreadId, Time};
use crate::program::Origin;
use crate::{Order, Scope};
use rustc_hash::FxHashMap;

pub type SiteId = u32;

/// The properties of an operation, as bits.
pub mod is {
    pub const READ: u16 = 1;
    pub const WRITE: u16 = 1 << 1;
    pub const ATOMIC: u16 = 1 << 2;
    pub const ACQUIRE: u16 = 1 << 3;
    pub const RELEASE: u16 = 1 << 4;
    /// Its scope is the device or the system.
    pub const WIDE: u16 = 1 << 5;
    /// It is morally strong with the store that it read.
    pub const OBSERVING: u16 = 1 << 6;
    /// The source allows it to race.
    pub const EXEMPT: u16 = 1 << 7;
    pub const FENCE: u16 = 1 << 8;
    pub const SEQ_CST: u16 = 1 << 9;
    pub const BARRIER: u16 = 1 << 10;
    /// A read-modify-write whose thread does not learn what it read.
    pub const REDUCTION: u16 = 1 << 11;
    /// An access of an asynchronous copy, in a race that is being reported.
    pub const COPY: u16 = 1 << 12;
    /// The other side of that race ran between the copy's beginning and its end.
    pub const IN_FLIGHT: u16 = 1 << 13;
    /// An atomic access whose true size is not known.
    pub const WIDENED: u16 = 1 << 14;
    /// Its launch has clusters, and its scope is the cluster or wider.
    pub const CLUSTER: u16 = 1 << 15;
}

#[derive(Clone, Copy)]
pub struct Event {
    pub thread: ThreadId,
    pub time: Time,
    pub site: SiteId,
    /// For an atomic read, the time of the store that it read; 0 if that was not an atomic one.
    /// For a barrier, the mask of the lanes that took part, `thread` being their warp's first.
    pub detail: u32,
    pub flags: u16,
}

impl Event {
    pub fn is(&self, flags: u16) -> bool {
        self.flags & flags == flags
    }

    /// Of an atomic operation or a fence.
    pub fn scope(&self) -> Scope {
        match self.flags {
            _ if self.is(is::WIDE) => Scope::Device,
            _ if self.is(is::CLUSTER) => Scope::Cluster,
            _ => Scope::Block,
        }
    }
}

pub fn flags_of(order: Order, scope: Scope, cluster_blocks: u32) -> u16 {
    let cluster = if cluster_blocks > 1 { is::CLUSTER } else { 0 };
    let reach = match scope {
        Scope::Block => 0,
        Scope::Cluster => cluster,
        Scope::Device | Scope::System => cluster | is::WIDE,
    };
    reach
        | match order {
            Order::Relaxed => 0,
            Order::Acquire => is::ACQUIRE,
            Order::Release => is::RELEASE,
            Order::AcqRel => is::ACQUIRE | is::RELEASE,
            Order::SeqCst => is::ACQUIRE | is::RELEASE | is::SEQ_CST,
        }
}

#[derive(Default)]
pub struct Sites {
    ids: FxHashMap<Origin, SiteId>,
    sites: Vec<Origin>,
}

impl Sites {
    #[inline]
    pub fn id(&mut self, site: Origin) -> SiteId {
        *self.ids.entry(site).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() as SiteId - 1
        })
    }

    pub fn site(&self, id: SiteId) -> Origin {
        self.sites[id as usize]
    }
}
