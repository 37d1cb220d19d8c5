//! Lets registers that live within one run of steps share their room.
//!
//! A compiler gives nearly every value a register of its own. Thousands of threads with thousands
//! of registers each would not fit in any cache.

use crate::interpreter::code::{Function, Step, Value};

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Unseen,
    /// Written first, and met only in the run that starts at `run`, last at step `end`.
    Short {
        run: usize,
        end: usize,
    },
    Long,
}

/// Renumbers the registers of `function`, whose steps are the last.
pub fn reuse(function: &mut Function, all: &mut [Step], tables: &[Vec<u32>]) {
    let start = function.start as usize;
    let steps = &mut all[start..];
    // A run can be left anywhere, but entered only at its start.
    let mut entered = vec![false; steps.len()];
    for step in &*steps {
        let (targets, _) = step.successors(tables);
        targets.iter().for_each(|&target| entered[target as usize - start] = true);
    }

    let (mut lives, mut run) = (vec![Life::Unseen; function.registers as usize], 0);
    for (end, step) in steps.iter().enumerate() {
        run = if entered[end] { end } else { run };
        let reads =
            step.from.iter().filter(|value| value.is_register()).map(|value| (value, false));
        for (value, writes) in reads.chain([(&step.to, true)]) {
            let life = &mut lives[value.index()];
            *life = match *life {
                Life::Unseen if writes => Life::Short { run, end },
                Life::Short { run: own, .. } if own == run => Life::Short { run, end },
                _ => Life::Long,
            };
        }
    }
    lives[Value::SINK.index()] = Life::Long;

    let mut numbers = vec![None; lives.len()];
    numbers[Value::SINK.index()] = Some(Value::SINK);
    let (mut free, mut count) = (Vec::new(), 1);
    for (index, step) in steps.iter_mut().enumerate() {
        let mut ended = Vec::new();
        for value in step.from.iter_mut().chain([&mut step.to]).filter(|value| value.is_register())
        {
            let life = lives[value.index()];
            let number = *numbers[value.index()].get_or_insert_with(|| {
                (life != Life::Long).then(|| free.pop()).flatten().unwrap_or_else(|| {
                    count += 1;
                    Value::register(count - 1)
                })
            });
            if matches!(life, Life::Short { end, .. } if end == index) && !ended.contains(&number) {
                ended.push(number);
            }
            *value = number;
        }
        free.append(&mut ended);
    }
    function.registers = count;
}
