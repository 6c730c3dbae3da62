import { ANALYSIS_JOBS } from "./analysis.ts";
import { type Job, JOBS } from "./jobs.ts";
import { RESHAPING_JOBS } from "./reshaping.ts";

/** The nine jobs that run by default, and those for single steps. */
export const ALL_JOBS: Record<string, Job> = { ...JOBS, ...RESHAPING_JOBS, ...ANALYSIS_JOBS };
