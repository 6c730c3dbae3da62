import { signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../../util/errors.ts";
import { sentence } from "../format.ts";
import { changes } from "../polling.ts";
import { Icon, type IconName } from "./icon.tsx";

/** Changes something on the server, and says what it did. */
export type Action = () => Promise<ComponentChildren>;

const toast = signal<{ message: ComponentChildren; isFailure: boolean } | undefined>(undefined);
let toastTimer: ReturnType<typeof setTimeout>;

function announce(message: ComponentChildren, isFailure = false): void {
  toast.value = { message, isFailure };
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.value = undefined, isFailure ? 12_000 : 6000);
}

export function Toast(): VNode {
  const { message, isFailure } = toast.value ?? {};
  return (
    <div class="toasts" role="status">
      {message && (
        <div class={`toast ${isFailure ? "bad" : "good"}`}>
          <Icon name={isFailure ? "alert" : "check"} />
          <span>{message}</span>
        </div>
      )}
    </div>
  );
}

/** Runs one action at a time, so a double click does a thing once. `run` tells whether it succeeded. */
export function useAction(
  onFailure: (message: string) => void = (message) => announce(sentence(message), true),
): { isBusy: boolean; run(action: Action): Promise<boolean> } {
  const [isBusy, setBusy] = useState(false), isRunning = useRef(false);
  async function run(action: Action) {
    if (isRunning.current) return false;
    setBusy(isRunning.current = true);
    try {
      announce(await action());
      return true;
    } catch (error) {
      onFailure(messageOf(error));
      return false;
    } finally {
      setBusy(isRunning.current = false);
      changes.value++;
    }
  }
  return { isBusy, run };
}

export interface ButtonProps {
  label: string;
  icon?: IconName;
  /** `icon-only` keeps the label for tooltips and screen readers. */
  look?: "primary" | "danger" | "icon-only";
}

export function Button(
  { label, icon, look, isBusy, disabled, onClick }: ButtonProps & {
    isBusy?: boolean;
    disabled?: boolean;
    onClick(): void;
  },
): VNode {
  const name = look === "icon-only" ? label : undefined;
  return (
    <button
      type="button"
      class={look}
      title={name}
      aria-label={name}
      aria-busy={isBusy}
      disabled={disabled}
      onClick={onClick}
    >
      {icon && <Icon name={icon} />}
      {!name && label}
    </button>
  );
}

export function ActionButton({ action, ...button }: ButtonProps & { action: Action }): VNode {
  const { isBusy, run } = useAction();
  return <Button {...button} isBusy={isBusy} onClick={() => run(action)} />;
}

export function Switch({ label, isOn, action }: { label: string; isOn: boolean; action: Action }): VNode {
  const { isBusy, run } = useAction();
  return (
    <button
      type="button"
      role="switch"
      aria-label={label}
      aria-checked={isOn}
      aria-busy={isBusy}
      onClick={() => run(action)}
    />
  );
}
