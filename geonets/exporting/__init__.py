"""Export of a model as a workbook, a LaTeX equation or an ONNX file. No export contains a training row."""
