//! More streams of one device, and the events that order them.

use std::fmt;
use std::panic::Location;
use std::sync::{Arc, Mutex};

use crate::backend::{Line, Mark, Stream};
use crate::order::lock;
use crate::{Device, Error, Result};

/// A point on one stream, for which other streams and the host can wait.
///
/// A wait is for where the event was last [recorded](Device::record). If it has not been, the wait
/// does nothing, as the first round of a loop often needs.
pub struct Event {
    device: Device,
    /// The point, its stream's key, and the line that recorded it.
    recorded: Mutex<Option<(Mark, u64, Line)>>,
}

impl Device {
    /// The same device, with its buffers, modules and settings, on a new stream.
    ///
    /// Work on different streams may overlap. Copies, operations and drops that use the same memory
    /// still happen in the order of their calls. A launch is not ordered with other streams, but for
    /// the making and dropping of its buffers: use an [`Event`].
    ///
    /// Once a simulator has two streams, it runs their work when the host waits, and reports then.
    ///
    /// ```
    /// use warpsync::{Device, Op};
    ///
    /// let device = Device::best()?;
    /// let copies = device.new_stream()?;
    /// let (data, mut staged) = (device.unwritten::<u32>(3)?, device.pinned(3)?);
    /// staged.as_mut_slice()?.fill(2);
    /// data.on(&copies)?.enqueue_copy_from(&mut staged)?;
    /// assert_eq!(device.reduce(&data, 0, Op::Sum)?, 6);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    pub fn new_stream(&self) -> Result<Self> {
        self.with_stream(|| self.backend().stream())
    }

    pub(crate) fn with_stream(
        &self,
        make: impl FnOnce() -> Result<Box<dyn Stream>>,
    ) -> Result<Self> {
        Ok(Self { handle: Arc::new(self.handle.beside(make)?), ..*self })
    }

    /// An event for any streams of this device. It has not been recorded.
    pub fn event(&self) -> Event {
        Event { device: self.clone(), recorded: Mutex::default() }
    }

    /// Moves `event` to the point after all that is on this stream now.
    #[track_caller]
    pub fn record(&self, event: &Event) -> Result<()> {
        let stream = self.stream_for(event)?;
        *lock(&event.recorded) = Some((stream.mark()?, stream.key(), Location::caller()));
        Ok(())
    }

    /// Has this stream's later work follow `event`. The host does not wait.
    #[track_caller]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let (stream, recorded) = (self.stream_for(event)?, lock(&event.recorded).clone());
        recorded.iter().try_for_each(|(mark, ..)| stream.follow(mark))?;
        stream.note_wait(Location::caller(), recorded.map(|(_, key, line)| (key, line)))
    }

    fn stream_for(&self, event: &Event) -> Result<&dyn Stream> {
        if event.device.id != self.id {
            return Err(Error::WrongDevice {
                needed: "a stream of the device that made the event",
            });
        }
        self.handle.refuse_capture("an event").map(|()| self.handle.stream())
    }
}

impl Event {
    /// Has the host wait for it, and returns the first fault before it.
    pub fn synchronize(&self) -> Result<()> {
        let recorded = lock(&self.recorded).clone();
        recorded.iter().try_for_each(|(mark, ..)| mark.wait())?;
        self.device.refusal()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an event on {}", self.device)
    }
}
