//! The queue: nothing is lost or made up, order is kept, and a try fails only when it must.

use std::collections::HashMap;
use std::fmt::Debug;

use crate::verify::kernels::queue::*;
use fastrand::Rng;
use warpsync_kernels::{BoundedQueue, Call, Plain};

use super::trial::Stop;
use super::{Case, Shape, Step, Trial};
use crate::Buffer;

pub(super) const CASES: &[Case] = &[
    Case::new("queue", |trial| in_global(trial, |a, b, c, d| queue_words(a, b, c, d))),
    Case::new("queue-one-slot", |trial| {
        in_global(trial, |a, b, c, d| queue_in_one_slot(a, b, c, d))
    }),
    Case::new("queue-24-bytes", |trial| {
        in_global(trial, |a, b, c, d| queue_wide_items(a, b, c, d))
    }),
    Case::new("queue-shared", in_shared),
    Case::new("queue-own-steps", own_steps),
    Case::new("queue-close", closing),
];

type Kernel<T, const CAPACITY: usize> = for<'a> fn(
    &'a Buffer<BoundedQueue<T, CAPACITY>>,
    &'a Buffer<u8>,
    &'a Buffer<T>,
    &'a Buffer<u32>,
) -> Call<'a>;

/// The steps, the items and the notes.
type Buffers<'a, T> = (&'a Buffer<u8>, &'a Buffer<T>, &'a Buffer<u32>);

/// Each step that popped, with the item's number.
type Pops = Vec<(usize, usize)>;

/// An item for each step, with the step's number and then random bytes, and their notes.
struct Stock<T> {
    items: Vec<T>,
    notes: Buffer<u32>,
}

impl<T: Plain + PartialEq + Debug> Stock<T> {
    fn new(trial: &mut Trial, shape: Shape) -> Step<Self> {
        let len = shape.threads() * STEPS;
        if len > 1 << 24 {
            return Err(Stop::Skip("an item has room to number the steps of 2^22 threads".into()));
        }
        let mut items = vec![T::zeroed(); len];
        for (number, item) in (0u32..).zip(&mut items) {
            let bytes = bytemuck::bytes_of_mut(item);
            trial.rng.fill(bytes);
            bytes[..3].copy_from_slice(&number.to_le_bytes()[..3]);
        }
        Ok(Self { items, notes: trial.device.zeroed(len)? })
    }

    /// Runs the steps. Returns those that pushed, and those that popped.
    fn take_steps(
        &self,
        trial: &mut Trial,
        steps: &[u8],
        launch: impl FnOnce(&mut Trial, Buffers<T>) -> Step,
    ) -> Step<(Vec<usize>, Pops)> {
        let (steps, items) = (trial.device.upload(steps)?, trial.device.upload(&self.items)?);
        launch(trial, (&steps, &items, &self.notes))?;
        let (mut pushed, mut popped) = (Vec::new(), Vec::new());
        for (index, (step, item)) in steps.to_vec()?.into_iter().zip(items.to_vec()?).enumerate() {
            if step & POPS != 0 {
                popped.push((index, self.identify(trial, item)));
            } else if step != 0 {
                pushed.push(index);
            }
        }
        Ok((pushed, popped))
    }

    fn identify(&self, trial: &mut Trial, item: T) -> usize {
        let is_whole = self.items.get(number_of(&item)) == Some(&item);
        trial.check(is_whole, format_args!("nobody pushed {item:?}"));
        number_of(&item)
    }

    /// Each thread pushes, pops, pushes and pops, so no pop waits for a thread that has not started.
    fn exchange(
        &self,
        trial: &mut Trial,
        launch: impl FnOnce(&mut Trial, Buffers<T>) -> Step,
    ) -> Step<Pops> {
        let steps = alternating_steps(&mut trial.rng, self.items.len());
        let (pushed, popped) = self.take_steps(trial, &steps, launch)?;
        trial.count("pushes", self.items.len() / 2, pushed.len() as u64);
        trial.compare("what was popped", &pushed, &sorted(popped.iter().map(|(_, item)| *item)));
        check_order(trial, popped.iter().map(|&(step, item)| (step / STEPS, item)));
        Ok(popped)
    }
}

/// One step in eight tries before it waits.
fn alternating_steps(rng: &mut Rng, len: usize) -> Vec<u8> {
    let step = |index| WAITS | [0, POPS][index % 2] | if rng.u32(..8) == 0 { TRIES } else { 0 };
    (0..len).map(step).collect()
}

fn sorted(numbers: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut numbers: Vec<_> = numbers.collect();
    numbers.sort_unstable();
    numbers
}

/// Each consumer gets the items of one producer in the order in which they were pushed.
fn check_order(trial: &mut Trial, received: impl Iterator<Item = (usize, usize)>) {
    let mut latest = HashMap::new();
    for (consumer, item) in received {
        let earlier = latest.insert((consumer, item / STEPS), item);
        trial.check(earlier < Some(item), format_args!("item {item} came after {earlier:?}"));
    }
}

/// Launches go on with one queue, whose tickets wrap in the first.
fn in_global<T, const CAPACITY: usize>(trial: &mut Trial, kernel: Kernel<T, CAPACITY>) -> Step
where
    T: Plain + PartialEq + Debug,
{
    // A small queue passes few items at a time, so it gets fewer threads.
    let shape = trial.by_device(Shape::new(5, 75), Shape::new(4 + CAPACITY / 4, 250));
    let shape = trial.shape(shape)?;
    let stock = Stock::<T>::new(trial, shape)?;
    let queue = trial.device.upload(&[BoundedQueue::starting_at(u32::MAX - trial.rng.u32(..2))])?;
    let launch =
        |trial: &mut Trial, (a, b, c): Buffers<T>| trial.launch(kernel(&queue, a, b, c), shape);
    stock.exchange(trial, launch)?;

    // With no pop under way, tries fill the queue exactly. The host reads it from a copy.
    let len = stock.items.len();
    let (pushed, _) = stock.take_steps(trial, &vec![TRIES; len], launch)?;
    trial.count("tries that found room", len.min(CAPACITY), pushed.len() as u64);
    let mut copy = queue.read(0)?;
    let queued: Vec<_> = std::iter::from_fn(|| copy.pop_mut()).collect();
    let queued: Vec<_> = queued.into_iter().map(|item| stock.identify(trial, item)).collect();
    trial.compare("what the queue holds", &pushed, &sorted(queued.iter().copied()));
    check_order(trial, queued.iter().map(|&item| (0, item)));

    // With no push under way, they empty it, and each thread's pops go from front to back.
    let (_, popped) = stock.take_steps(trial, &vec![POPS | TRIES; len], launch)?;
    trial.compare("what tries found", &pushed, &sorted(popped.iter().map(|(_, item)| *item)));
    let places: HashMap<usize, usize> = queued.into_iter().zip(0..).collect();
    let in_order = |pair: &[(usize, usize)]| {
        pair[0].0 / STEPS != pair[1].0 / STEPS || places.get(&pair[0].1) < places.get(&pair[1].1)
    };
    trial.check(popped.windows(2).all(in_order), "a later item was popped first");
    Ok(())
}

fn in_shared(trial: &mut Trial) -> Step {
    let shape = trial.full_load()?;
    let stock = Stock::new(trial, shape)?;
    let popped = stock
        .exchange(trial, |trial, (a, b, c)| trial.launch(queue_in_shared_memory(a, b, c), shape))?;
    let block_of = |step: usize| step / STEPS / shape.block_size();
    let stayed = popped.iter().all(|&(step, item)| block_of(step) == block_of(item));
    trial.check(stayed, "an item left its block");
    Ok(())
}

fn own_steps(trial: &mut Trial) -> Step {
    let (device, blocks) = (trial.device, trial.by_device(16, 1024));
    for shape in trial.shapes([2, 32].map(|lanes| Shape::new(blocks, lanes)))? {
        let (queues, successes) = (device.zeroed(shape.blocks())?, device.zeroed(shape.blocks())?);
        trial.launch(try_after_own_step(&queues, &successes), shape)?;
        trial.compare("tries that succeeded", &vec![[1; 3]; shape.blocks()], &successes.to_vec()?);
    }
    Ok(())
}

fn closing(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    let len = trial.by_device(150, 100_000);
    let work = device.queue(len, &[[0, 7], [7, len as u32]])?;
    let (visits, done) = (device.zeroed(len)?, device.zeroed(1)?);
    trial.launch(serve_until_closed(&work, &visits, &done), shape)?;
    trial.compare("the visits", &vec![1; len], &visits.to_vec()?);
    trial.compare("the work left", &[], &work.to_vec()?);

    // Every push that succeeds is received, since the closer's block stays until the end.
    let (queue, balances) =
        (device.queue(shape.threads() / 2, &[])?, device.zeroed(shape.threads())?);
    let closer = trial.rng.usize(..shape.threads());
    trial.launch(close_among_pushes(&queue, closer, &balances), shape)?;
    trial.compare("pushes less pops", &vec![0; shape.threads()], &balances.to_vec()?);
    Ok(())
}
