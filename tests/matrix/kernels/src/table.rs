// Each step: its name, its traits, the host's answer, its code, and any preparation of its state.
// `S` is the scope of the memory that the state is in, and `t` the thread or the caller.
steps! {
    mutex [] Tickets, |lock: Mutex<u32, S>, _| next(&mut lock.lock());
    mutex_try [] Tickets, |lock: Mutex<u32, S>, _| next(&mut retry(|| lock.try_lock()));
    mutex_with [] Tickets, |lock: Mutex<u32, S>, _| lock.with_lock(next);
    mutex_pair [] Tickets, |locks: Two<S>, t| both(locks, t);
    mutex_deferred [] Tickets, |lock: Mutex<u32, S>, _| next(Deferred::new(lock).lock());
    spin [Stores, Probe] Tickets, |lock: SpinLock<S>, t| { lock.lock(); then(t, || lock.unlock()) };
    spin_try [Stores] Tickets, |lock: SpinLock<S>, t| { let held = retry(|| lock.try_guard()); then(t, || drop(held)) };
    spin_with [Stores] Tickets, |lock: SpinLock<S>, t| lock.with_lock(|| t.ticket());
    cell [Stores, Probe] Tickets, |lock: CellLock<u32, S>, _| next(&mut lock.lock());
    cell_try [Stores] Tickets, |lock: CellLock<u32, S>, _| next(&mut retry(|| lock.try_lock()));
    cell_with [Stores] Tickets, |lock: CellLock<u32, S>, _| lock.with_lock(next);
    cell_wide [Stores] Tickets, |lock: CellLock<[u32; 4], S>, _| next_wide(&mut lock.lock());
    cell_fenced [Stores] Tickets, |lock: FencedCellLock<u32, S>, t| { let mut held = lock.lock(); next(&mut held).max(t.ticket()) };
    payload [Stores] Tickets, |lock: PayloadMutex<u32, S>, _| next(&mut lock.lock());
    payload_try [Stores] Tickets, |lock: PayloadMutex<u32, S>, _| next(&mut retry(|| lock.try_lock()));
    payload_if [Stores] Tickets, |lock: PayloadMutex<u32, S>, _| lock.lock_if(|it| it < 999).map_or(u32::MAX, |mut held| passed_on(PayloadGuard::payload(&held) as u32, |it| PayloadGuard::set_payload(&mut held, it.into())));
    rw_write [] Tickets, |lock: RwLock<u32, S>, _| next(&mut lock.write());
    rw_read [] Tickets, |lock: RwLock<u32, S>, _| { let ticket = next(&mut lock.write()); ticket.min(*lock.read() - 1) };
    rw_try_write [] Tickets, |lock: RwLock<u32, S>, _| next(&mut retry(|| lock.try_write()));
    rw_try_read [] Tickets, |lock: RwLock<u32, S>, _| { let ticket = next(&mut lock.write()); ticket.min(*retry(|| lock.try_read()) - 1) };
    block_mutex [Together, Global] Tickets, |lock: BlockMutex<[u32; THREADS as usize]>, t| { let (held, at) = (lock.lock(), t.rank as usize); passed_on(held.items().read(at), |it| held.items().write(at, it)) * THREADS + t.rank };

    queue_push_pop [Stores] Tickets, |queue: BoundedQueue<u32, 2, S>, t| { queue.push(t.turn); queue.pop() };
    queue_pop_push [Stores] Tickets, |queue: BoundedQueue<u32, 2, S>, _| passed_on(queue.pop(), |it| queue.push(it)), |queue, _| queue.push(0);
    queue_wide [Stores] Tickets, |queue: BoundedQueue<u64, 2, S>, _| passed_on((queue.pop() >> 32) as u32, |it| queue.push(u64::from(it) << 32)), |queue, _| queue.push(0);
    queue_try [Stores] Tickets, |queue: BoundedQueue<u32, 2, S>, _| passed_on(retry(|| queue.try_pop()), |it| retry(|| queue.try_push(it).ok())), |queue, _| queue.push(0);
    queue_recv [Stores] Tickets, |queue: BoundedQueue<u32, 2, S>, t| passed_on(queue.recv().unwrap_or(0), |it| if it == t.callers { queue.close() } else { queue.push(it) }), |queue, _| queue.push(0);
    queue_close [Stores] Each(|_| 1), |queue: BoundedQueue<u32, 2, S>, t| { if t.turn == t.callers - 1 { queue.close() } queue.recv().is_none().into() };

    map_upsert [Global, Heavy] Each(|t| t.turn), |room: MapRoom, t| { let map = map_in::<u32>(room); passed_on(retry(|| Some(map.find(7).unwrap_or(0)).filter(|&it| it == t.turn)), |_| _ = map.upsert(7, 1, |old, one| old + one)) };
    map_collide [Global, Heavy] Each(|t| t.callers), |room: MapRoom, t| { let map = map_in::<u64>(room); _ = map.upsert(7, 1, |old, one| old + one); retry(|| map.find(7).filter(|&it| it >= t.callers)) };
    map_erase [Stores, Global, Heavy] Tickets, |room: MapRoom, _| { let map = map_in::<u64>(room); passed_on(retry(|| map.erase(7)), |it| _ = map.insert(7, it)) }, |room, _| _ = map_in::<u64>(room).insert(7, 0);

    combiner [Global, Heavy] Tickets, |ring: Ring, _| ring.apply(1);
    combiner_warp [Together, Global, Heavy] Tickets, |ring: Ring, _| ring.apply_warp(Some(1)).unwrap_or(u32::MAX);
    combiner_block [Together, Global, Heavy] Tickets, |ring: Ring, t| ring.apply_block(t.team, Some(1)).unwrap_or(u32::MAX);
    combiner_by_warp [Together, Global, Heavy] Tickets, |ring: Ring, t| ring.apply_block_by_warp(t.team, Some(1)).unwrap_or(u32::MAX);
    combiner_warp_merged [Together, Global, Heavy] Tickets, |ring: Ring, _| ring.apply_warp_merged(Some(1)).unwrap_or(u32::MAX);
    combiner_block_merged [Together, Global, Heavy] Tickets, |ring: Ring, t| ring.apply_block_merged(t.team, Some(1)).unwrap_or(u32::MAX);
    merger [Together, Global, Heavy] Tickets, |ring: Merger<Count, 64>, t| ring.apply(t.team, Some(1)).unwrap_or(u32::MAX);
    look_back [Together, Global, Heavy] Tickets, |state: Tiles, t| tiles(state, t.team).prefix(THREADS, Sum).unwrap_or(0) + t.rank;

    semaphore [] Tickets, |gate: Semaphore<S>, t| { gate.acquire(); then(t, || gate.release(1)) }, |gate, _| gate.release(1);
    semaphore_try [] Tickets, |gate: Semaphore<S>, t| { retry(|| gate.try_acquire().then_some(())); then(t, || gate.release(1)) }, |gate, _| gate.release(1);
    latch [] MIRROR, |gate: Latch<S>, t| t.mirror(|| { gate.count_down(1); gate.wait() }), |gate, t| gate.add(t.callers);
    once [Stores] Each(|_| 1), |gate: Once<S>, t| { gate.call_once(|| _ = t.ticket()); t.words.read(0) };

    split [] MIRROR, |barrier: SplitBarrier<S>, t| t.mirror(|| barrier.arrive_and_wait()), |barrier, t| barrier.init(t.callers as usize);
    split_arrive [] Each(|t| t.turn.max(1)), |barrier: SplitBarrier<S>, t| { let seen = if t.turn == 0 { barrier.wait_for_phase(0); t.words.read(1) } else { t.words.write(t.turn as usize % WORDS, t.turn); t.turn }; _ = barrier.arrive(); seen }, |barrier, t| barrier.init(t.callers as usize - 1);
    split_with_copies [Shared] Each(|t| (t.turn ^ 1) + 1), |barrier: SplitBarrier<S>, t| { fetch(t); barrier.arrive_with_copies().wait(); t.words.read((t.turn ^ 1) as usize % WORDS) }, |barrier, t| barrier.init(t.callers as usize);
    named [Together] Each(|t| t.slot ^ 63), |_: Nothing, t| t.exchange(t.slot, 63, || all_warps(t).sync());
    named_arrive [Together] Each(|t| if t.rank < 32 { 0 } else { t.slot ^ 32 }), |_: Nothing, t| if t.rank < 32 { t.words.write(t.slot as usize % WORDS, t.slot); all_warps(t).arrive(); 0 } else { t.exchange(t.slot, 32, || all_warps(t).sync()) };
    grid_sync [Together, Global] MIRROR, |_: Nothing, t| t.mirror(|| t.grid.sync());

    store_release [Stores, Probe] Each(|t| t.turn), |word: Atomic<u32, S>, t| in_turn(word, t, |next| word.store(next, Release));
    store_relaxed [Stores] Each(|t| t.turn), |word: Atomic<u64, S>, t| passed_on(word.wait_until(|it| it == t.turn.into(), Relaxed) as u32, |next| word.store(next.into(), Relaxed));
    store_after_fence [Stores] Each(|t| t.turn), |word: Atomic<u32, S>, t| in_turn(word, t, |next| { fence(Release, scope::Device); word.store(next, Relaxed) });
    store_volatile [Stores] Each(|t| t.turn), |word: Atomic<u32, S>, t| volatile_turns(word, t);
    store_of_core [Stores] Each(|t| t.turn), |word: Atomic<u32, S>, t| core_turns(word, t);
    swap [] Each(|t| t.turn), |word: Atomic<u32, S>, t| in_turn(word, t, |next| _ = word.swap(next, Release));
    compare_exchange [] Each(|t| t.turn), |word: Atomic<u32, S>, t| in_turn(word, t, |next| _ = word.compare_exchange(t.turn, next, Release));
    fetch_add [] Each(|t| t.turn), |word: Atomic<u32, S>, t| in_turn(word, t, |_| _ = word.fetch_add(1, Release));
    fetch_max [] Each(|t| t.turn), |word: Atomic<u32, S>, t| in_turn(word, t, |next| _ = word.fetch_max(next, Release));

    block_sync [Meeting, Probe] Each(|t| t.slot ^ 63), |_: Nothing, t| t.exchange(t.slot, 63, || block().sync());
    block_all [Meeting] Each(|_| 0), |_: Nothing, t| block().all(t.value() != 5).into();
    block_any [Meeting] Each(|_| 1), |_: Nothing, t| block().any(t.value() == 5).into();
    block_count [Meeting] Each(|_| 20), |_: Nothing, t| block().count(t.value() < 20);
    warp_sync [Meeting] Each(|t| t.slot ^ 31), |_: Nothing, t| t.exchange(t.slot, 31, || warp().sync());
    tile_sync [Meeting] Each(|t| t.slot ^ 7), |_: Nothing, t| t.exchange(t.slot, 7, || warp().tile::<8>().sync());
    copies [Meeting, Shared] Each(|t| t.turn + 1), |_: Nothing, t| { fetch(t); wait_all_copies(); t.words.read(t.turn as usize % WORDS) };

    // A cluster is both blocks.
    cluster_sync [Meeting, Global, Hopper] MIRROR, |_: Nothing, t| t.mirror(|| cluster().sync());
    cluster_halves [Meeting, Global, Hopper] MIRROR, |_: Nothing, t| t.mirror(|| { let arrival = cluster().arrive(); sleep(t.rank); arrival.wait() });
    cluster_reduce [Meeting, Global, Hopper] Each(|t| 2 * t.values(THREADS).sum::<u32>()), |_: Nothing, t| t.cluster.map_or(0, |team| team.borrow_mut().reduce(t.value(), Sum));
    peer_store [Stores, Shared, Hopper] Each(|t| t.turn), |_: Nothing, t| { let word = in_peer(t.words).atomic(0); passed_on(word.wait_until(|it| it == t.turn, Acquire), |next| word.store(next, Release)) };
    peer_arrive [Together, Shared, Hopper] Each(|t| t.slot ^ THREADS), |barrier: SplitBarrier<scope::Cluster>, t| hand_to_peer(barrier, t), |barrier, t| barrier.init(t.callers as usize);
    bulk_load [Together, Shared, Hopper] Each(|t| t.turn + 1), |barrier: SplitBarrier<scope::Block>, t| { load_bulk(block(), t.words, t.numbers, barrier); barrier.arrive_and_wait(); t.words.read(t.turn as usize % WORDS) }, |barrier, t| barrier.init(t.callers as usize);
    bulk_store [Together, Global, Hopper] Each(|t| t.slot ^ 63), |_: Nothing, t| stored_in_bulk(t);

    // The `lanes` have their mask as a constant, and a `warp()` has it in a register.
    shuffle_xor [Meeting, Probe] Each(|t| Thread::value_of(t.rank ^ 1)), |_: Nothing, t| lanes::shuffle(ALL, t.value(), Source::Xor(1)).get();
    shuffle [Meeting] Each(|t| Thread::value_of(t.rank ^ 31)), |_: Nothing, t| warp().shuffle(t.value(), 31 - t.lane() as usize);
    shuffle_up [Meeting] Each(|t| Thread::value_of(t.rank - t.lane().min(1))), |_: Nothing, t| lanes::shuffle(ALL, t.value(), Source::Up(1)).get();
    shuffle_down [Meeting] Each(|t| Thread::value_of(t.rank + u32::from(t.rank % 8 < 7))), |_: Nothing, t| warp().tile::<8>().shuffle_down(t.value(), 1);
    ballot [Meeting, Probe] Each(|t| t.lanes_with(|it| it < 20)), |_: Nothing, t| lanes::ballot(ALL, t.value() < 20);
    warp_any [Meeting] Each(|t| t.values(32).any(|it| it == 5).into()), |_: Nothing, t| warp().any(t.value() == 5).into();
    warp_all [Meeting] Each(|t| t.values(32).all(|it| it != 5).into()), |_: Nothing, t| warp().all(t.value() != 5).into();
    match_any [Meeting] Each(|t| t.lanes_with(|it| it / 8 == t.value() / 8)), |_: Nothing, t| lanes::match_any(ALL, (t.value() / 8).into());
    partition [Meeting] Each(|t| t.lanes_with(|it| (it < 20) == (t.value() < 20)).count_ones()), |_: Nothing, t| warp().partition(t.value() < 20).size() as u32;

    warp_reduce [Meeting] Each(|t| t.values(32).sum()), |_: Nothing, t| block().exactly::<64>().warp().reduce(t.value(), Sum);
    warp_scan [Meeting] Each(|t| t.values(32).take(t.lane() as usize + 1).sum()), |_: Nothing, t| warp().inclusive_scan(t.value(), Sum);
    warp_segments [Meeting, Heavy] Each(|t| t.values(4).take(t.rank as usize % 4 + 1).sum()), |_: Nothing, t| warp().segmented_inclusive_scan(t.value(), t.rank.is_multiple_of(4), Sum);
    warp_sort [Meeting, Heavy] Each(|t| sorted_in_warp(t, t.lane())), |_: Nothing, t| warp().sort_by(t.value(), (), |a, b| a < b).0;
    append [Meeting] Tickets, |count: Atomic<u64>, t| GlobalVec::new(t.words, count).push(1).map_or(u32::MAX, |at| at as u32);
    block_broadcast [Meeting] Each(|_| Thread::value_of(0)), |_: Nothing, t| t.team.broadcast(t.value());
    block_reduce [Meeting] Each(|_| THREADS - 1), |_: Nothing, t| block().exactly::<64>().using(t.scratch).reduce(t.value(), Max);
    block_scan [Meeting, Heavy] Each(|t| t.values(THREADS).take(t.rank as usize).sum()), |_: Nothing, t| t.team.exclusive_scan(t.value(), 0, Sum);
    block_raking [Meeting, Heavy] Each(|t| t.values(THREADS).sum()), |_: Nothing, t| t.team.raking().reduce(t.value(), |a, b| a + b);
    named_reduce [Meeting, Heavy] Each(|t| t.values(THREADS).sum()), |_: Nothing, t| all_warps(t).using(t.scratch).reduce(t.value(), Sum);
    block_compact [Meeting, Heavy] Each(|_| 20), |_: Nothing, t| t.team.compact([Some(t.value()).filter(|&it| it < 20)], block_words(t)) as u32;
    radix_sort [Meeting, Heavy] Each(|t| t.rank), |_: Nothing, t| t.team.radix_sort_bits([t.value()], [t.value()], 0..6).1[0];
    bitonic_sort [Meeting, Heavy] Each(|t| t.rank), |_: Nothing, t| { block_words(t).write(t.rank as usize, t.value()); block().sync(); sort_by(block(), block_words(t), |a, b| a < b); block_words(t).read(t.rank as usize) };
    pipeline [Meeting, Shared, Heavy] Each(|t| 3 * (t.rank + 1) + 48), |_: Nothing, t| pipelined(t);
}
