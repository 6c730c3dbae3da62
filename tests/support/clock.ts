/** A clock that moves only when it is told to. */
export function fakeClock(start: string) {
  let now = Date.parse(start);
  const timers = new Set<{ time: number; callback(): void }>();
  const fireDue = () => {
    for (const timer of [...timers]) if (timer.time <= now && timers.delete(timer)) timer.callback();
  };
  return {
    now: () => now,
    at(time: number, callback: () => void) {
      const timer = { time, callback };
      timers.add(timer);
      if (time <= now) queueMicrotask(fireDue);
      return () => void timers.delete(timer);
    },
    set(time: string | number) {
      now = new Date(time).getTime();
      fireDue();
    },
  };
}
