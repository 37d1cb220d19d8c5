//! The driver's `vprintf`, for text alone: a conversion but `%s`, `%c` and `%%` is shown as written.

use super::addresses::Target;
use super::{Running, Stop};
use crate::interpreter::code::{Access, Space};

const BYTE: Access = Access::weak(Space::Generic, 1);

impl Running<'_, '_> {
    /// `arguments` is where the characters and the addresses of the strings lie, each aligned.
    #[cold]
    pub(super) fn print(&self, format: u64, mut arguments: u64) -> Result<(), Stop> {
        let (format, mut text) = (self.string(format)?, Vec::new());
        let mut rest = &format[..];
        loop {
            rest = match rest {
                [b'%', b's', rest @ ..] => {
                    let mut address = [0; 8];
                    arguments = arguments.next_multiple_of(8);
                    for byte in &mut address {
                        (*byte, arguments) = (self.byte(arguments)?, arguments + 1);
                    }
                    text.extend(self.string(u64::from_le_bytes(address))?);
                    rest
                }
                [b'%', b'c', rest @ ..] => {
                    text.push(self.byte(arguments)?);
                    arguments += 4;
                    rest
                }
                [b'%', byte @ b'%', rest @ ..] | [byte, rest @ ..] => {
                    text.push(*byte);
                    rest
                }
                [] => break,
            };
        }
        // Through `print!`, so that a test harness captures it.
        print!("{}", String::from_utf8_lossy(&text));
        Ok(())
    }

    fn string(&self, start: u64) -> Result<Vec<u8>, Stop> {
        let bytes = (0..).map(|index| self.byte(start.wrapping_add(index)));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    fn byte(&self, address: u64) -> Result<u8, Stop> {
        let target = self.world.addresses.resolve(self.slot, self.thread, &BYTE, address);
        Ok(match target.map_err(|error| self.bad(address, error))? {
            // SAFETY: `resolve` found the byte in the launch's memory, which no reference and no
            // other host thread reaches during the launch.
            Target::Host(at) => unsafe { at.read_volatile() },
            Target::Local(bytes) => self.thread.local[bytes.start],
            Target::Parameter(bytes) => self.world.addresses.parameters[bytes.start],
        })
    }
}
