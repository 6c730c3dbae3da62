import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Action, Button, type ButtonProps, useAction } from "./actions.tsx";
import { Failure } from "./layout.tsx";

interface DialogProps {
  title: string;
  children: ComponentChildren;
  /** Without it, the dialog only shows something. If it fails, the dialog stays and says why. */
  submit?: { label: string; isDangerous?: boolean; action(form: FormData): Promise<ComponentChildren> };
}

export function Dialog({ title, children, submit, onClose }: DialogProps & { onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null), titleId = useId();
  const [failure, setFailure] = useState<string>(), { isBusy, run } = useAction(setFailure);
  useLayoutEffect(() => dialog.current!.showModal(), []);
  const close = () => dialog.current?.close();
  async function onSubmit(event: SubmitEvent) {
    event.preventDefault();
    if (await run(() => submit!.action(new FormData(event.target as HTMLFormElement)))) close();
  }
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form onSubmit={onSubmit}>
        <h2 id={titleId}>{title}</h2>
        <div class="stack">{children}</div>
        <footer>
          <Failure message={failure} />
          <Button label={submit && !isBusy ? "Cancel" : "Close"} onClick={close} />
          {submit && (
            <button type="submit" class={submit.isDangerous ? "primary bad" : "primary"} aria-busy={isBusy}>
              {isBusy ? "Working…" : submit.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

export function DialogButton({ label, icon, look, ...dialog }: ButtonProps & DialogProps): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button label={label} icon={icon} look={look} onClick={() => setOpen(true)} />
      {isOpen && <Dialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}

/** Asks before it does what can't be undone. */
export function DeleteButton(
  { label, subject, look = "icon-only", action, children }:
    & Pick<ButtonProps, "label" | "look">
    & { subject: string; action: Action; children: ComponentChildren },
): VNode {
  const title = `${label.split(" ")[0]} ${subject}?`;
  return (
    <DialogButton label={label} icon="trash" look={look} title={title} submit={{ label, isDangerous: true, action }}>
      <p>{children}</p>
    </DialogButton>
  );
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }): VNode {
  return (
    <div class="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && (
        <small class="muted">{hint.split("`").map((part, i) => i % 2 ? <code key={i}>{part}</code> : part)}</small>
      )}
    </div>
  );
}

export function textIn(form: FormData, name: string): string {
  return String(form.get(name) ?? "").trim();
}
