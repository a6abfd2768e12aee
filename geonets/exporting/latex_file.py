"""Export of the equation and its weight tables as LaTeX."""

import numpy as np

from geonets.engineering.units import Array
from geonets.exporting.closed_form import ClosedForm, describe_model
from geonets.exporting.equation import Equation
from geonets.exporting.workbook import format_valid_ranges
from geonets.models.pipeline import Pipeline
from geonets.report import latex
from geonets.report.latex import escape_text

_ACTIVATIONS = {"tanh": r"\tanh a", "sigmoid": "1/(1+e^{-a})", "relu": r"\max(a,0)", "silu": "a/(1+e^{-a})"}
_MAX_COLUMNS, _MAX_ROWS = 6, 36  # per table, to fit a page


def format_latex(form: ClosedForm) -> str:
    """Return a LaTeX document with the valid input ranges, equations, scaling and weights of `form`."""
    model = form.model
    blocks = [escape_text(" ".join([*form.sentences, *describe_model(model)]))]
    pairs = zip(model.schema.features, format_valid_ranges(model), strict=True)
    ranges = [[escape_text(name), escape_text(valid_range)] for name, valid_range in pairs]
    blocks += _format_tables("The equations hold within these ranges", ["Input", "Range"], ranges, "lp{8cm}")
    for pipeline in filter(None, [form.pipeline, form.collapse]):
        blocks += [*_format_equations(pipeline), *_format_scaling_tables(pipeline)]
        blocks += [*_format_weight_tables(pipeline), r"\clearpage"]
    return latex.format_document(blocks[:-1])


def _format_number(value: float) -> str:
    mantissa, _, exponent = f"{value:z.7g}".partition("e")
    return rf"{mantissa}\times10^{{{int(exponent)}}}" if exponent else mantissa.replace("inf", r"\infty")


def _format_equations(pipeline: Pipeline[Equation]) -> list[str]:
    equation = pipeline.predictor
    lines, layer_input = [r"z_i = (u_i - m_i)/s_i"], "z_i"
    for depth in range(1, len(equation.hidden) + 1):
        weighted_sum = rf"b^{{({depth})}}_j + \sum_i w^{{({depth})}}_{{ji}}\,{layer_input}"
        lines.append(rf"h^{{({depth})}}_j = f\Big({weighted_sum}\Big)")
        layer_input = f"h^{{({depth})}}_i"
    skip_term = r" + \sum_i a_{ki}\,z_i" if equation.skip_weight is not None else ""
    lines.append(rf"o_k = c_k + \sum_i v_{{ki}}\,{layer_input}{skip_term}")
    lines += [_format_output(pipeline, index) for index in range(len(pipeline.schema.outputs))]
    legend = "where $u_i$ is an input, its natural logarithm, or 1 for a category's label and 0 otherwise"
    legend += f", and $f(a) = {_ACTIVATIONS[equation.activation]}$." if equation.hidden else "."
    title = f"For {escape_text(', '.join(pipeline.schema.targets))}:"
    return ["\n".join([title, *(rf"\begin{{equation}}{line}\end{{equation}}" for line in lines), legend])]


def _format_output(pipeline: Pipeline[Equation], index: int) -> str:
    equation = pipeline.predictor
    scale, name = equation.target_scale, rf"\mbox{{{escape_text(pipeline.schema.outputs[index])}}}"
    factor = "" if scale.spread[index] == 1 else rf"{_format_number(scale.spread[index])}\,"
    if pipeline.schema.labels:
        return rf"P({name}) = e^{{{factor}o_{{{index + 1}}}}} \Big/ \sum_k e^{{{factor}o_k}}"
    if equation.classifier:
        return rf"P({name}) = 1/(1 + e^{{-{factor}o_1}})"
    center = scale.centre[index]
    value = f"{factor}o_{{{index + 1}}} {'-' if center < 0 else '+'} {_format_number(abs(center))}"
    if scale.base[index]:
        value = rf"\exp({value})" if scale.base[index] == 1 else f"10^{{{value}}}"
        value += f" - {_format_number(scale.offset[index])}" if scale.offset[index] else ""
    minimum = scale.limits[0, index]
    lower_bound = rf",\quad\mbox{{at least }}{_format_number(minimum)}" if np.isfinite(minimum) else ""
    return f"{name} = {value}{lower_bound}"


def _format_scaling_tables(pipeline: Pipeline[Equation]) -> list[str]:
    scale, names = pipeline.predictor.input_scale, map(escape_text, pipeline.encoder.list_input_names(pipeline.schema))
    rows = []
    for index, name in enumerate(names):
        term = f"ln({name})" if scale.log_floor[index] else name
        center, divisor = _format_number(scale.centre[index]), _format_number(scale.spread[index])
        rows.append([str(index + 1), term, f"${center}$", f"${divisor}$"])
    return _format_tables("Scaling of the inputs", ["$i$", "$u_i$", "$m_i$", "$s_i$"], rows, "rlrr")


def _format_weight_tables(pipeline: Pipeline[Equation]) -> list[str]:
    equation = pipeline.predictor
    tables = []
    for depth, layer in enumerate(equation.hidden, 1):
        columns = [f"$w^{{({depth})}}_{{j,{index + 1}}}$" for index in range(layer.weight.shape[1])]
        values = np.column_stack([layer.weight, layer.bias])
        units = [str(unit + 1) for unit in range(len(values))]
        caption = f"Weights and biases of hidden layer {depth}"
        tables += _format_matrix(caption, "$j$", units, [*columns, f"$b^{{({depth})}}_j$"], values)
    terms = [f"$v_{{k,{index + 1}}}$" for index in range(equation.output.weight.shape[1])]
    blocks = [equation.output.bias[None], equation.output.weight.T]
    if equation.skip_weight is not None:
        terms += [f"$a_{{k,{index + 1}}}$" for index in range(equation.skip_weight.shape[1])]
        blocks.append(equation.skip_weight.T)
    outputs = [f"$k={index + 1}$" for index in range(len(equation.output.bias))]
    return tables + _format_matrix("Bias and weights of the output", "", ["$c_k$", *terms], outputs, np.vstack(blocks))


def _format_matrix(
    caption: str, corner: str, row_names: list[str], column_names: list[str], values: Array
) -> list[str]:
    tables = []
    for start in range(0, len(column_names), _MAX_COLUMNS):
        columns = slice(start, start + _MAX_COLUMNS)
        rows = [
            [name, *(f"${value:z.6f}$" for value in row[columns])] for name, row in zip(row_names, values, strict=True)
        ]
        tables += _format_tables(f"{caption}, continued" if start else caption, [corner, *column_names[columns]], rows)
    return tables


def _format_tables(caption: str, header: list[str], rows: list[list[str]], alignment: str = "") -> list[str]:
    starts = range(0, len(rows), _MAX_ROWS)
    return [latex.format_table(f"{caption}.", header, rows[start : start + _MAX_ROWS], alignment) for start in starts]
