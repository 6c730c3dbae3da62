import type * as Can from "../contracts/capabilities.ts";
import type { TwoPhaseSink } from "../contracts/sink.ts";
import type { Step } from "../contracts/step.ts";

/** A step seen through each optional contract that it implements. */
export interface Capabilities {
  twoPhase?: TwoPhaseSink;
  timers?: Can.Timers;
  calls?: Can.CallsOut["calls"];
  parking?: Can.ParksRecords;
  holding?: Can.HoldsRecords;
  eventScope?: Can.EventScoped;
  undo?: Can.Undoes;
  input?: Can.FollowsInput;
  changes?: Can.GivesChanges;
  inputs?: Can.MultipleInputs;
  join?: Can.JoinsBranches;
  blocks?: Can.EmitsBlocks;
  replica?: Can.Replicable;
}

export function capabilitiesOf(step: Step): Capabilities {
  const having = <T>(member: keyof T) => member in step ? step as T : undefined;
  return {
    twoPhase: having<TwoPhaseSink>("prepareCommit"),
    timers: having<Can.Timers>("wake"),
    calls: having<Can.CallsOut>("calls")?.calls,
    parking: having<Can.ParksRecords>("unpark"),
    holding: having<Can.HoldsRecords>("isHolding"),
    eventScope: having<Can.EventScoped>("endEvent"),
    undo: having<Can.Undoes>("onRemembered"),
    input: having<Can.FollowsInput>("inputProgress"),
    changes: having<Can.GivesChanges>("givesChanges"),
    inputs: having<Can.MultipleInputs>("inputEnded"),
    join: having<Can.JoinsBranches>("noteStored"),
    blocks: having<Can.EmitsBlocks>("blockSource"),
    replica: having<Can.Replicable>("asMapper"),
  };
}
