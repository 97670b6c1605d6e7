// The activation functions of torch.nn that a Dense module may name, with their default arguments.

export type Activation = (x: number) => number;

const sigmoid: Activation = (x) => 1 / (1 + Math.exp(-x));
const softplus: Activation = (x) => (x > 20 ? x : Math.log1p(Math.exp(x)));

/** Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7. */
function erf(x: number): number {
  const t = 1 / (1 + 0.3275911 * Math.abs(x));
  const series = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592].reduce(
    (sum, factor) => (sum + factor) * t,
    0,
  );
  return Math.sign(x) * (1 - series * Math.exp(-x * x));
}

const ACTIVATIONS = new Map<string, Activation>([
  ['Identity', (x) => x],
  ['Tanh', Math.tanh],
  ['Sigmoid', sigmoid],
  ['ReLU', (x) => Math.max(x, 0)],
  ['LeakyReLU', (x) => (x < 0 ? 0.01 * x : x)],
  ['ELU', (x) => (x < 0 ? Math.expm1(x) : x)],
  ['GELU', (x) => (x * (1 + erf(x / Math.SQRT2))) / 2],
  ['SiLU', (x) => x * sigmoid(x)],
  ['Softplus', softplus],
  ['Mish', (x) => x * Math.tanh(softplus(x))],
]);

/** @param name The class's full name, as in `torch.nn.modules.activation.Tanh`. */
export function activationNamed(name: string): Activation | undefined {
  return ACTIVATIONS.get(/^torch\.nn\.(?:\w+\.)*(\w+)$/.exec(name)?.[1] ?? '');
}
