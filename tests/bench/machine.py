"""The machine's own limits, to set a scan's rate beside."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from datasets import Dataset, SparseDataset


@dataclass(frozen=True)
class Peaks:
    """Each a second, over all the threads."""

    memory_bytes: float
    float_products: float
    byte_products: float  # 0 if the processor has no instruction for them.
    counted_bits: float

    def __str__(self) -> str:
        return (
            f"The machine reads {self.memory_bytes / 1e9:,.0f} GB a second from memory. In registers it multiplies and "
            f"adds {self.float_products / 1e9:,.0f} billion float32 values or {self.byte_products / 1e9:,.0f} billion "
            f"bytes a second, and compares {self.counted_bits / 1e9:,.0f} billion bits."
        )

    def full_scan(self, data: Dataset, singly: bool) -> str:
        """The rate of a scan that skips nothing: one query is bound by memory, and a batch by arithmetic."""
        if isinstance(data, SparseDataset):
            return f"{self.memory_bytes / (8 * data.point_matrix.nnz):,.0f} from memory"
        if data.metric in ("hamming", "jaccard"):
            return f"{self.counted_bits / data.points.size:,.0f} in bits"
        floats, codes = (
            (self.memory_bytes / 4, self.memory_bytes) if singly else (self.float_products, self.byte_products)
        )
        return f"{floats / data.points.size:,.0f} in floats, {codes / data.points.size:,.0f} in bytes"


def measure_peaks(threads: int, scratch: Path) -> Peaks:
    program = scratch / "peaks"
    flags = ["-std=c++20", "-O3", "-march=native", "-ffp-contract=fast", "-fopenmp"]
    subprocess.run(["c++", *flags, Path(__file__).with_name("peaks.cc"), "-o", program], check=True)
    return Peaks(*map(float, subprocess.check_output([program, str(threads)]).split()))
